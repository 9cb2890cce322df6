// Runs scripts in the current folder as an agent's hook does: agent.js TURN SCRIPT...
import { homedir } from "node:os";
import { join } from "node:path";
import { Daemon, read } from "../src/daemon";
import type { ExecResponse__Output } from "../src/generated/parcai/v1/ExecResponse";

async function main(turn = "", ...scripts: string[]): Promise<void> {
  const daemon = new Daemon(join(homedir(), ".parcai"), console.error);
  const environ = [Buffer.from("PATH=/usr/bin:/bin"), Buffer.from(`HOME=${homedir()}`)];
  for (const script of scripts) {
    const call = daemon.api.Exec();
    call.write({ start: { target: { cwd: Buffer.from(process.cwd()) }, script: Buffer.from(script), environ, turn } });
    call.end();
    for await (const { exit } of read<ExecResponse__Output>(call)) if (exit?.code) throw new Error(`${script} failed with ${exit.code}`);
  }
  daemon.close();
}

void main(...process.argv.slice(2));
