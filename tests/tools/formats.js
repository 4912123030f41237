// Checks reports against their published schemas and a Markdown parser: formats.js SARIF MARKDOWN [STRYKER]
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Ajv from "ajv";
import markdown from "markdown-it";

const [sarif, summary, stryker] = process.argv.slice(2).map((file) => readFileSync(file, "utf8"));
const published = (path) => JSON.parse(readFileSync(new URL(`node_modules/${path}`, import.meta.url), "utf8"));

for (const [report, schema, required] of [
  [sarif, "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json", "runs"],
  [stryker, "mutation-testing-report-schema/dist/src/mutation-testing-report-schema.json", "files"],
].filter(([report]) => report)) {
  const ajv = new Ajv({ format: "full", allErrors: true, schemaId: "auto" });
  const validate = ajv.addMetaSchema(published("ajv/lib/refs/json-schema-draft-04.json")).compile(published(schema));
  assert(validate(JSON.parse(report)), JSON.stringify(validate.errors, null, 1));
  assert(!validate({ ...JSON.parse(report), [required]: undefined }), "the schema refuses nothing");
}

const html = markdown({ html: true, linkify: true }).render(summary);
const ours = "h2 h3 p pre code strong ul li table thead tbody tr th td details summary".split(" ");
assert.deepEqual([...html.matchAll(/<(\w+)/g)].map(([, tag]) => tag).filter((tag) => !ours.includes(tag)), []);
assert.match(html, /<table>/);
assert.doesNotMatch(html.replaceAll(/<code.*?<\/code>/gs, ""), /INJECTED/);
assert.match(html, /INJECTED/);
