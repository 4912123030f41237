// Checks runs against docs/receipts.schema.json: receipts.js RUN...
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Ajv from "ajv";

const schema = JSON.parse(readFileSync(new URL("../../docs/receipts.schema.json", import.meta.url), "utf8"));
// The schema allows keys that later releases add. Here each key must be described.
const strict = JSON.parse(JSON.stringify(schema), (_, part) => (part?.type === "object" && part.properties ? { ...part, additionalProperties: false } : part));
const ajv = new Ajv({ allErrors: true }).addSchema(strict, "run");

for (const folder of process.argv.slice(2)) {
  const read = (name) => readFileSync(`${folder}/${name}`, "utf8");
  const lines = read("receipt.jsonl").split("\n").filter(Boolean);
  for (const [kind, text] of [["meta", read("meta.json")], ["result", read("result.json")], ...lines.map((line) => ["round", line])]) {
    assert(ajv.validate(`run#/definitions/${kind}`, JSON.parse(text)), `${folder}, ${kind}: ${JSON.stringify(ajv.errors, null, 1)}`);
  }
  assert(!ajv.validate("run", { ...JSON.parse(read("result.json")), verdict: "fine" }), "the schema refuses nothing");
}
