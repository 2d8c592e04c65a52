// Headless Chromium. WebGL runs on its own SwiftShader or, with WEBGL=egl, on Linux's driver. Without a graphics
// card that is Mesa's llvmpipe, which draws splats many times faster.
import { chromium } from "playwright-core";

const SWIFTSHADER = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"];
const EGL = ["--use-gl=angle", "--use-angle=gl-egl", "--ignore-gpu-blocklist", "--enable-gpu"];

export function launch(executablePath) {
  return chromium.launch({
    executablePath,
    args: [...(process.env.WEBGL === "egl" ? EGL : SWIFTSHADER), "--disable-quic"],
    env: { EGL_PLATFORM: "surfaceless", ...process.env },
  });
}
