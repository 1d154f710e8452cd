// Prints a pprof file as JSON, as the pprof-format package reads it.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { Profile } from "pprof-format";

const profile = Profile.decode(gunzipSync(readFileSync(process.argv[2])));
const text = (id) => profile.stringTable.strings[Number(id)];
const byId = (rows) => new Map(rows.map((row) => [row.id, row]));
const functions = byId(profile.function);
const mappings = byId(profile.mapping);
const locations = byId(profile.location);

function frame(id) {
  const [line] = locations.get(id).line;
  const method = functions.get(line.functionId);
  const library = text(mappings.get(locations.get(id).mappingId).filename);
  return [text(method.name), text(method.filename), method.startLine, line.line, library];
}

console.log(
  JSON.stringify({
    types: profile.sampleType.map((type) => [text(type.type), text(type.unit)]),
    default: text(profile.defaultSampleType),
    timeMs: Number(BigInt(profile.timeNanos) / 1000000n),
    period: profile.period,
    periodType: profile.periodType && [text(profile.periodType.type), text(profile.periodType.unit)],
    samples: profile.sample.map((sample) => ({
      stack: sample.locationId.map(frame),
      values: sample.value.map(Number),
      labels: sample.label.map((label) => [text(label.key), text(label.str)]),
    })),
  }),
);
