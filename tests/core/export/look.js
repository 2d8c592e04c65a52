// node look.js JOB.json: draws a GLB with three.js, or splats with Spark or PlayCanvas, in headless Chromium.
// The job has `file`, `chromium` and `shots`: each an `out` path, a `width` and `height`, and a pose for page.html.
// Splats are a PLY, an SPZ or a chunks.json. A `viewer` of "playcanvas" or "spark-32" replaces Spark's defaults.
import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, dirname, extname, join, normalize } from "node:path";
import { fileURLToPath } from "node:url";
import { launch } from "./browser.js";

const job = JSON.parse(readFileSync(process.argv[2], "utf8"));
const here = fileURLToPath(new URL(".", import.meta.url));
const TYPES = { ".js": "text/javascript", ".mjs": "text/javascript", ".html": "text/html" };

const server = createServer((request, response) => {
  const path = normalize(decodeURIComponent(request.url));
  response.setHeader("Content-Type", TYPES[extname(path)] ?? "application/octet-stream");
  createReadStream(
    request.url.startsWith("/model/") ? join(dirname(job.file), basename(path)) : join(here, path),
  )
    .on("error", () => response.writeHead(404).end())
    .pipe(response);
});
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));

const browser = await launch(job.chromium, process.env.WEBGL);
try {
  const page = await browser.newPage();
  page.on("pageerror", (error) => console.error(error));
  page.on("console", (message) => message.type() === "error" && console.error(message.text()));
  const markup = job.viewer === "playcanvas" ? "playcanvas.html" : "page.html";
  await page.goto(`http://127.0.0.1:${server.address().port}/${markup}`);
  const model = `/model/${encodeURIComponent(basename(job.file))}`;
  const names = await page.evaluate((given) => window.load(...given), [model, job.viewer]);
  for (const shot of job.shots) {
    const picture = await page.evaluate((pose) => window.shoot(pose), shot);
    writeFileSync(shot.out, Buffer.from(picture.split(",")[1], "base64"));
  }
  console.log(JSON.stringify(names));
} finally {
  await browser.close();
  server.close();
}
