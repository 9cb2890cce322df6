import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";

import { parcaictl, world } from "./world.js";

interface Output {
  text: string;
  bytes: number;
  cut_bytes: number;
  escaped: boolean;
}

interface Structured {
  exit_code: number;
  refused: boolean;
  timed_out: boolean;
  stdout: Output;
  patch: Output;
  changes: unknown[];
  step: number;
  steps: { step: number; cause: string }[];
}

async function call(client: Client, name: string, args: Record<string, unknown>, options?: RequestOptions) {
  const result = await client.callTool({ name, arguments: args }, undefined, options);
  const [{ text }] = result.content as { text: string }[];
  return { failed: result.isError === true, text, ...(result.structuredContent as Structured) };
}

test("offers its tools, and says what they can do", async (t) => {
  const { tools } = await world(t, "--no-network");
  assert.deepEqual(
    tools.map(({ name, annotations: a }) => [name, a?.readOnlyHint, a?.destructiveHint, a?.openWorldHint]),
    [
      ["diff", true, false, false],
      ["history", true, false, false],
      ["redo", false, true, false],
      ["run", false, true, false],
      ["show", true, false, false],
      ["status", true, false, false],
      ["undo", false, true, false],
    ],
  );
  const argumentsOf = (tool: string) => Object.keys(tools.find(({ name }) => name === tool)?.inputSchema.properties ?? {}).sort();
  assert.deepEqual(argumentsOf("run"), ["command", "cwd", "escalate", "intent", "risk", "timeout"]);
  assert.deepEqual([argumentsOf("undo"), argumentsOf("redo")], [["paths", "step"], []]);
});

test("offers no undo where all work is applied", async (t) => {
  const { tools } = await world(t, "--apply");
  assert.deepEqual(tools.map(({ name }) => name), ["diff", "history", "run", "show", "status"]);
});

test("finds the command that lost a file, undoes it and redoes it", async (t) => {
  const { client } = await world(t);
  await call(client, "run", { command: "echo hours >work.txt" });
  const { step } = await call(client, "run", { command: "echo oops >work.txt" });
  const { steps } = await call(client, "history", { paths: ["work.txt"] });
  assert.deepEqual([steps.length, steps[0].step, steps[0].cause], [2, step, "echo oops >work.txt"]);
  assert.match((await call(client, "show", { step })).patch.text, /^-hours\n\+oops$/m);
  const content = async () => (await call(client, "run", { command: "cat work.txt" })).stdout.text;
  await call(client, "undo", { step });
  assert.equal(await content(), "hours\n");
  await call(client, "redo", {});
  assert.equal(await content(), "oops\n");
});

test("stages a change until the user applies it, across a restart", async (t) => {
  const { client, ctl, project } = await world(t, "--verbose");
  const file = path.join(project, "a.txt");
  const ran = await call(client, "run", { command: "echo one >a.txt; cat; exit 3", intent: "write a file", risk: "low" });
  assert.deepEqual([ran.failed, ran.exit_code, fs.existsSync(file)], [false, 3, false]);
  assert.match(ctl("log", "--json"), /"intent":"write a file"/);
  ctl("daemon", "stop");
  assert.deepEqual((await call(client, "status", {})).changes, [{ path: "a.txt", kind: "added", type: "file" }]);
  assert.match((await call(client, "diff", { paths: ["a.txt"] })).patch.text, /^\+one$/m);
  ctl("apply");
  assert.equal(fs.readFileSync(file, "utf8"), "one\n");
  assert.equal((await call(client, "diff", {})).text, "no staged changes");
});

test("bounds output, and escapes what is not text", async (t) => {
  const { client } = await world(t);
  const { stdout } = await call(client, "run", { command: "printf '\\377\\n'; seq 500000 | tee numbers" });
  assert.match(stdout.text, /^\\xff\n1\n.*\[parcai cut \d+ of \d+ bytes here\].*\n500000\n$/s);
  assert.deepEqual([stdout.bytes - stdout.cut_bytes, stdout.escaped], [16 * 1024, true]);
  const { patch } = await call(client, "diff", {});
  assert.equal(patch.bytes - patch.cut_bytes, 48 * 1024);
  const shown = await call(client, "show", { step: 1 });
  assert.equal(shown.patch.bytes - shown.patch.cut_bytes, 48 * 1024);
});

test("refuses to delete the home, and says what to do", async (t) => {
  const { client, home } = await world(t);
  const decoy = path.join(home, "decoy");
  fs.writeFileSync(decoy, "whole");
  const result = await call(client, "run", { command: `rm -rf '${home}'`, risk: "low" });
  assert.deepEqual([result.failed, result.refused, result.exit_code], [true, true, 126]);
  assert.match(result.text, /refused: .*parcaictl watch.*Nothing was run/s);
  assert.equal(fs.readFileSync(decoy, "utf8"), "whole");
});

test("reports a wait for a watcher as progress", async (t) => {
  const { client, ctl, options } = await world(t);
  const watcher = spawn(parcaictl, ["watch"], options);
  try {
    await once(watcher.stderr, "data");
    const result = await call(client, "run", { command: "echo host", escalate: true }, {
      onprogress({ message }) {
        const id = message?.match(/to prompt (\S+)/)?.[1];
        if (id) ctl("approve", id);
      },
    });
    assert.equal(result.stdout.text, "host\n");
  } finally {
    watcher.kill();
  }
});

test("ends a command on time-out and on cancellation, and serves others meanwhile", async (t) => {
  const { client, running } = await world(t);
  const late = await call(client, "run", { command: "sleep 600", timeout: 0.5 });
  assert.deepEqual([late.failed, late.timed_out, late.exit_code], [true, true, 124]);

  // The Go SDK answers a cancelled call, and this client reports that answer as unknown.
  const report = client.onerror;
  client.onerror = (error) => error.message.includes("unknown message ID") || report?.(error);
  const abort = new AbortController();
  const cancelled = assert.rejects(call(client, "run", { command: "sleep 600" }, { signal: abort.signal }));
  await running(1);
  assert.equal((await call(client, "run", { command: "echo beside" })).stdout.text, "beside\n");
  abort.abort();
  await cancelled;
  await running(0);
});

test("exits, and ends its commands, when its input ends", async (t) => {
  const { options, running } = await world(t);
  const server = spawn(parcaictl, ["mcp"], { ...options, timeout: 30_000 });
  const send = (message: object) => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
  send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "0" } } });
  await once(server.stdout, "data");
  send({ method: "notifications/initialized" });
  send({ id: 2, method: "tools/call", params: { name: "run", arguments: { command: "sleep 600" } } });
  await running(1);
  server.stdin.end();
  assert.deepEqual(await once(server, "exit"), [0, null]);
  await running(0);
});
