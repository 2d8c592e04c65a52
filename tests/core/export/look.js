// node look.js JOB.json: draws a GLB with three.js, or a splat PLY with Spark, in headless Chromium.
// The job has `file`, `chromium` and `shots`: each an `out` path, a `width` and `height`, and a pose for page.html.
import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join, normalize } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const job = JSON.parse(readFileSync(process.argv[2], "utf8"));
const here = fileURLToPath(new URL(".", import.meta.url));
const model = `/model${extname(job.file)}`;

const server = createServer((request, response) => {
  response.setHeader("Content-Type", request.url.endsWith(".js") ? "text/javascript" : "text/html");
  createReadStream(request.url === model ? job.file : join(here, normalize(request.url)))
    .on("error", () => response.writeHead(404).end())
    .pipe(response);
});
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));

const browser = await chromium.launch({
  executablePath: job.chromium,
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"],
});
try {
  const page = await browser.newPage();
  page.on("pageerror", (error) => console.error(error));
  page.on("console", (message) => message.type() === "error" && console.error(message.text()));
  await page.goto(`http://127.0.0.1:${server.address().port}/page.html`);
  const names = await page.evaluate((url) => window.load(url), model);
  for (const shot of job.shots) {
    const picture = await page.evaluate((pose) => window.shoot(pose), shot);
    writeFileSync(shot.out, Buffer.from(picture.split(",")[1], "base64"));
  }
  console.log(JSON.stringify(names));
} finally {
  await browser.close();
  server.close();
}
