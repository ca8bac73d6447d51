// Records which lines of the changed files a Node process or worker runs, by V8's own counters.
// Code that Jest, Vitest or TypeScript has compiled is traced back through its source map.
"use strict";
const fs = { ...require("fs") }; // tests like to replace these
const inspector = require("inspector");
const { SourceMap } = require("module");
const path = require("path");
const { fileURLToPath } = require("url");

const changed = new Set(fs.readFileSync(`${__dirname}/files`, "utf8").split("\n").map((name) => path.basename(name)));
const log = `${__dirname}/data/node.${process.pid}.${require("worker_threads").threadId}`;
const session = new inspector.Session();
const scripts = new Map();

function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_, result) => (answer = result));
  return answer;
}

function fileOf(url, folder) {
  return url.startsWith("file:") ? fileURLToPath(url) : path.resolve(folder, url.replace(/\?.*/, ""));
}

function mapOf(script, file) {
  const inline = /^data:.*?base64,(.*)/.exec(script.sourceMapURL);
  const place = inline ? file : fileOf(script.sourceMapURL, path.dirname(file));
  const payload = JSON.parse(inline ? Buffer.from(inline[1], "base64") : fs.readFileSync(place));
  const folder = path.resolve(path.dirname(place), payload.sourceRoot || "");
  // A map that is made for one file in memory names it in ways of its own.
  const isOwn = payload.sources.length === 1 && path.basename(payload.sources[0]) === path.basename(file);
  const files = new Map(payload.sources.map((source) => [source, isOwn && inline ? file : fileOf(source, folder)]));
  return { files, entries: new SourceMap(payload) };
}

// Calls `found` with the line, the column and whether it ran, for each word of the script.
function eachWord(source, functions, found) {
  const ran = new Uint8Array(source.length);
  const ranges = functions.flatMap((counted) => counted.ranges);
  ranges.sort((a, b) => b.endOffset - b.startOffset - (a.endOffset - a.startOffset));
  for (const range of ranges) ran.fill(range.count > 0, range.startOffset, range.endOffset);
  let offset = 0;
  source.split("\n").forEach((text, line) => {
    for (const word of text.matchAll(/[\w$]+/g)) found(line, word.index, ran[offset + word.index]);
    offset += text.length + 1;
  });
}

function record(script, functions, out) {
  const file = fileOf(script.url, "/");
  const map = script.sourceMapURL ? mapOf(script, file) : null;
  const files = map ? [...map.files.values()] : [file];
  for (const loaded of files) out[loaded] ??= { lines: {}, in_place: loaded === file };
  if (!files.some((loaded) => changed.has(path.basename(loaded)))) return;

  const source = ask("Debugger.getScriptSource", { scriptId: script.scriptId }).scriptSource;
  const text = map ? "" : fs.readFileSync(file, "utf8").replace(/^\uFEFF/, "");
  // Code that was compiled, and has no map, says nothing about the lines of its source.
  if (!map && !source.includes(text.replace(/^#!.*/, ""))) return void (out[file].lost = true);
  eachWord(source, functions, (line, column, ran) => {
    const entry = map ? map.entries.findEntry(line, column) : { generatedLine: line, originalLine: line };
    const lines = out[map ? map.files.get(entry.originalSource) : file]?.lines;
    if (lines && entry.generatedLine === line) lines[entry.originalLine + 1] ||= ran;
  });
}

// V8 then counts from nothing again.
function finish() {
  const out = {};
  const counters = ask("Profiler.takePreciseCoverage").result;
  ask("Debugger.enable");
  ask("Debugger.setSkipAllPauses", { skip: true });
  for (const { scriptId, url, functions } of counters) {
    if (!/^(file:|\/)/.test(url) || url.includes("/node_modules/")) continue;
    try {
      record(scripts.get(scriptId), functions, out);
    } catch {
      out[fileOf(url, "/")] = { lines: {}, lost: true };
    }
  }
  fs.appendFileSync(log, JSON.stringify(out) + "\n");
}

// An empty file stands for a process that was killed before it could say what it ran.
fs.writeFileSync(log, "");
session.connect();
session.on("Debugger.scriptParsed", ({ params }) => scripts.set(params.scriptId, params));
ask("Profiler.enable");
ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
process.on("exit", finish);
process.once("SIGTERM", () => {
  finish();
  if (process.listenerCount("SIGTERM") === 0) process.kill(process.pid, "SIGTERM");
});
// Jest kills a worker a second after its last answer.
if (process.env.JEST_WORKER_ID && process.send) {
  const send = process.send.bind(process);
  process.send = (message, ...rest) => (message?.[0] === 0 && finish(), send(message, ...rest));
}
