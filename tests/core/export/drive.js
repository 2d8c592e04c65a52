// node drive.js CHROMIUM: one browser for the tests. Each line of input is [visit, action, ...arguments], and is
// answered by one of output. The action "open" gives a visit's number; the others are those of visiting.js.
import { createInterface } from "node:readline";
import { launch } from "./browser.js";
import { open } from "./visiting.js";

// Only the world goes through the emulated graphics card. The controls are drawn far faster without it.
const FLAGS = ["--disable-gpu-compositing", "--disable-gpu-rasterization", "--disable-accelerated-2d-canvas"];
const browser = await launch(process.argv[2], "swiftshader", FLAGS);
const visits = [];

async function answer(number, action, ...given) {
  if (action === "open") return visits.push(await open(browser, ...given)) - 1;
  const { report, actions, close } = visits[number];
  return { ...actions, report: () => report, close }[action](...given);
}

for await (const line of createInterface({ input: process.stdin })) {
  const answered = answer(...JSON.parse(line)).then((value) => ({ value }));
  console.log(JSON.stringify(await answered.catch(({ stack }) => ({ error: stack }))));
}
await browser.close();
