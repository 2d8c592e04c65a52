// Headless Chromium, with WebGL on the CPU.
import { chromium } from "playwright-core";

export function launch(executablePath, args = []) {
  return chromium.launch({
    executablePath,
    args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic", ...args],
  });
}
