import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { TestContext } from "node:test";
import { setTimeout } from "node:timers/promises";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

// The same user as the Go tests drop to.
const unprivileged = 61234;

// The programs are copied because their folder may be closed to that user.
const bin = fs.mkdtempSync(path.join(os.tmpdir(), "parcai-mcp-bin-"));
process.on("exit", () => fs.rmSync(bin, { recursive: true }));
for (const name of ["parcaictl", "parcaid"]) {
  assert.ok(process.env.PARCAI_BIN, "set PARCAI_BIN to the folder that holds parcaictl and parcaid");
  fs.copyFileSync(path.join(process.env.PARCAI_BIN, name), path.join(bin, name));
  fs.chmodSync(path.join(bin, name), 0o755);
}
if (process.getuid?.() === 0) {
  fs.chownSync(bin, unprivileged, unprivileged);
  process.setgroups?.([]);
  process.setgid?.(unprivileged);
  process.setuid?.(unprivileged);
}
assert.notEqual(process.getuid?.(), 0);

export const parcaictl = path.join(bin, "parcaictl");

/** A throw-away home with a project, and a client of `parcaictl mcp` there. */
export async function world(t: TestContext, ...flags: string[]) {
  const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "parcai-mcp-")));
  const project = path.join(home, "project");
  fs.mkdirSync(project);
  const options = { cwd: project, env: { HOME: home, PARCAI_HOME: path.join(home, ".parcai"), PATH: "/usr/bin:/bin" } };
  const ctl = (...args: string[]) => execFileSync(parcaictl, args, { ...options, encoding: "utf8", stdio: "pipe" });

  const client = new Client({ name: "test", version: "0" });
  // Anything on stdout that is not the protocol ends up here.
  const errors: Error[] = [];
  client.onerror = (error) => errors.push(error);
  t.after(async () => {
    await client.close();
    ctl("daemon", "stop");
    // Overlays leave folders that even their owner cannot read.
    execFileSync("chmod", ["-R", "u+rwX", home], options);
    fs.rmSync(home, { recursive: true });
    assert.deepEqual(errors, []);
  });
  await client.connect(new StdioClientTransport({ command: parcaictl, args: ["mcp", ...flags], ...options }));
  // From now on the client checks results against the tools' schemas.
  const { tools } = await client.listTools();

  async function running(count: number) {
    for (const deadline = Date.now() + 30_000; JSON.parse(ctl("daemon", "status", "--json")).commands !== count; ) {
      assert.ok(Date.now() < deadline, `the daemon never had ${count} commands`);
      await setTimeout(20);
    }
  }
  return { home, project, options, client, tools, ctl, running };
}
