// usage: devtools.mjs CONSUMERS TRACE. Prints the tracks that Chrome's Performance panel makes of a trace.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [folder, path] = process.argv.slice(2);
const engine = (file) => import(pathToFileURL(`${folder}/node_modules/@paulirish/trace_engine/${file}`));
await engine("analyze-trace.mjs"); // It stands in for the parts of a browser that the engine needs.
const { Handlers, TraceModel } = await engine("models/trace/trace.js");

const model = TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(readFileSync(path, "utf8")).traceEvents);
const tracks = Handlers.Threads.threadsInTrace(model.parsedTrace().data);
console.log(JSON.stringify(tracks.map(({ name, entries }) => ({ name, entries }))));
