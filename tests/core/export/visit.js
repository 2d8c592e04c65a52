// node visit.js JOB.json: the job has `file`, `chromium` and `visits`. A visit has the settings of visiting.js, and
// `steps`: each the name of an action there with its arguments. Prints, for each visit, what every step gave.
import { readFileSync } from "node:fs";
import { launch } from "./browser.js";
import { open } from "./visiting.js";

const { file, chromium, visits } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const browser = await launch(chromium);
try {
  const reports = [];
  for (const { steps, ...settings } of visits) {
    const { report, actions, close } = await open(browser, { file, ...settings });
    const results = [];
    for (const [name, ...given] of report.message ? [] : steps) results.push(await actions[name](...given));
    await close();
    reports.push({ ...report, results });
  }
  console.log(JSON.stringify(reports));
} finally {
  await browser.close();
}
