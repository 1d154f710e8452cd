// Prints, as JSON, what speedscope's own schema finds wrong with a file.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import Ajv from "ajv";

const schema = createRequire(import.meta.url)("speedscope/dist/release/file-format-schema.json");
const validate = new Ajv({ strict: false }).compile(schema);
validate(JSON.parse(readFileSync(process.argv[2], "utf8")));
console.log(JSON.stringify(validate.errors ?? []));
