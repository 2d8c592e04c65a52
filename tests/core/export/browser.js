// Headless Chromium. WebGL runs on its own SwiftShader or, if `webgl` is "egl", on Linux's driver. Without a
// graphics card that is Mesa's llvmpipe: many times faster at splats, and far slower at anisotropic textures.
import { chromium } from "playwright-core";

const SWIFTSHADER = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"];
const EGL = ["--use-gl=angle", "--use-angle=gl-egl", "--ignore-gpu-blocklist", "--enable-gpu"];
const EXACT_MEMORY = ["--enable-precise-memory-info", "--js-flags=--expose-gc"];

export function launch(executablePath, webgl, flags = []) {
  return chromium.launch({
    executablePath,
    args: [...(webgl === "egl" ? EGL : SWIFTSHADER), "--disable-quic", ...EXACT_MEMORY, ...flags],
    env: { EGL_PLATFORM: "surfaceless", ...process.env },
  });
}
