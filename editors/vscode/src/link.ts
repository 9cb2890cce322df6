// Keeps a connection while a daemon runs, and never causes one to run.
import { execFile } from "node:child_process";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { Daemon } from "./daemon";
import { reason } from "./text";
import { installation, warn } from "./ui";

const lookEveryMs = 1500;
/** A daemon touches its files a little before it answers. */
const probesPerChange = 3;

/** Resolves to undefined on success, else to what parcaictl said. */
function daemonCommand(verb: "start" | "status"): Promise<string | undefined> {
  const { program, state } = installation();
  const options = { cwd: "/", env: { ...process.env, PARCAI_HOME: state }, timeout: 60_000 };
  return new Promise((resolve) => {
    execFile(program, ["daemon", verb], options, (error, stdout, stderr) => {
      resolve(error ? (stderr || stdout || error.message).trim() : undefined);
    });
  });
}

/** Changes when a daemon starts. Undefined where none ever ran. */
async function traces(state: string): Promise<string | undefined> {
  const files = ["parcai.db", "run/parcaid.sock", "logs/parcaid.log"];
  const times = await Promise.all(files.map((file) => stat(join(state, file)).then(({ ctimeMs }) => ctimeMs, () => undefined)));
  return times[0] === undefined ? undefined : times.join();
}

export class Link implements vscode.Disposable {
  daemon: Daemon | undefined;
  /** Why there is no daemon. */
  trouble = "";
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private seen: string | undefined;
  private probes = 0;
  private told = "";
  private disposed = false;
  private hangUp: (() => void) | undefined;

  /** follow gets each new connection, and ends when that is lost. Its streams must end with the signal. */
  async run(follow: (daemon: Daemon, signal: AbortSignal) => Promise<void>): Promise<void> {
    while (!this.disposed) {
      const ended = new AbortController();
      try {
        if (await this.running()) {
          this.hangUp = () => ended.abort();
          this.daemon = new Daemon(installation().state, warn);
          this.changed.fire();
          this.probes = probesPerChange;
          await follow(this.daemon, ended.signal);
        }
      } catch (error) {
        this.trouble = reason(error);
      }
      ended.abort();
      this.daemon?.close();
      if (this.daemon || this.trouble !== this.told) {
        this.daemon = undefined;
        this.told = this.trouble;
        this.changed.fire();
      }
      await sleep(lookEveryMs);
    }
  }

  // Under socket activation, to dial is to start. `daemon status` tests the daemon's
  // lock first, which Node cannot, and also checks whose socket it is.
  private async running(): Promise<boolean> {
    const now = await traces(installation().state);
    if (now === undefined) {
      this.trouble = "parcaid is not running";
      return false;
    }
    if (now !== this.seen) [this.seen, this.probes] = [now, probesPerChange];
    if (this.probes === 0) return false;
    this.probes--;
    this.trouble = (await daemonCommand("status")) ?? "";
    return this.trouble === "" && !this.disposed;
  }

  need(): Daemon {
    if (!this.daemon) throw new Error(`${this.trouble || "parcaid is not connected"}. Run "parcai: Start Daemon".`);
    return this.daemon;
  }

  lookAgain(): void {
    this.probes = Math.max(this.probes, 1);
  }

  reconnect(): void {
    this.hangUp?.();
    this.lookAgain();
  }

  async start(): Promise<void> {
    const failure = await daemonCommand("start");
    if (failure !== undefined) throw new Error(failure);
    this.lookAgain();
  }

  dispose(): void {
    this.disposed = true;
    this.hangUp?.();
    this.changed.dispose();
  }
}
