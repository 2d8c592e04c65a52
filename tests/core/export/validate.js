// node validate.js FILE.glb: prints the Khronos validator's findings as JSON.
import { readFileSync } from "node:fs";
import validator from "gltf-validator";

const report = await validator.validateBytes(new Uint8Array(readFileSync(process.argv[2])), { maxIssues: 0 });
console.log(JSON.stringify({ ...report.issues, messages: report.issues.messages.slice(0, 20) }));
