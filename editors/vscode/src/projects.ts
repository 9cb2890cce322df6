// What is staged in each project of the workspace, and its history, kept fresh.
import { homedir } from "node:os";
import * as vscode from "vscode";
import { read, unary, type Daemon } from "./daemon";
import { History, type Listing } from "./history";
import type { Link } from "./link";
import type { Status, Target } from "./messages";
import { key } from "./paths";
import { isSandboxed } from "./terminal";
import { reason } from "./text";
import { settings } from "./ui";

/** A project as it was at one refresh. Actions get the one that was on the screen. */
export interface Project {
  root: Buffer;
  target: Target;
  status: Status;
  history: Listing;
}

const settleMs = 250;
const pollMs = 3000;

export function targetAt(root: Buffer, session = settings().session): Target {
  return { cwd: root, project: root, session, home: Buffer.from(homedir()) };
}

async function load(daemon: Daemon, history: History, folder: string): Promise<Project> {
  const status = await daemon.status({ ...targetAt(Buffer.from(folder)), project: undefined });
  const target = targetAt(status.project);
  return { root: status.project, target, status, history: await history.list(daemon, status.project, target) };
}

export class Projects implements vscode.Disposable {
  all: Project[] = [];
  /** Why a folder is not among them. */
  failures: string[] = [];
  readonly history = new History();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private shown = "";
  /** What ends the subscription to each project, by its root. */
  private readonly subscriptions = new Map<string, () => void>();
  private timer: NodeJS.Timeout | undefined;
  private due = Infinity;
  private queue = Promise.resolve();
  private queued = false;
  /** Nine times what the last refresh took, so that a large project costs a tenth of a core. */
  private restMs = 0;

  constructor(private readonly link: Link) {}

  has(root: Buffer): boolean {
    return this.all.some((project) => project.root.equals(root));
  }

  soon(): void {
    this.schedule(Math.max(settleMs, Math.min(this.restMs, pollMs)));
  }

  refresh(): Promise<void> {
    if (!this.queued) {
      this.queued = true;
      this.queue = this.queue.then(() => {
        this.queued = false;
        return this.look();
      });
    }
    return this.queue;
  }

  private schedule(ms: number): void {
    if (Date.now() + ms >= this.due) return;
    clearTimeout(this.timer);
    this.due = Date.now() + ms;
    this.timer = setTimeout(() => {
      this.due = Infinity;
      void this.refresh();
    }, ms);
  }

  private async look(): Promise<void> {
    const { daemon } = this.link;
    const began = Date.now();
    const found = new Map<string, Project>();
    const failures: string[] = [];
    for (const { uri, name } of vscode.workspace.workspaceFolders ?? []) {
      if (!daemon || uri.scheme !== "file") continue;
      try {
        const project = await load(daemon, this.history, uri.fsPath);
        found.set(key(project.root), project);
      } catch (error) {
        failures.push(`${name}: ${reason(error)}`);
      }
    }
    this.restMs = 9 * (Date.now() - began);
    [this.all, this.failures] = [[...found.values()], failures];
    const listed = ({ steps, more, file }: Listing) => [more, file, steps.map(({ id, dropped, count }) => [id, dropped, count])];
    // The host's ignore rules are no part of the revision.
    const ignored = ({ changes }: Status) => changes.filter((change) => change.ignored).length;
    const shown = JSON.stringify([failures, this.all.map((p) => [p.target, p.status.revision, ignored(p.status), listed(p.history)])]);
    if (shown !== this.shown) {
      this.shown = shown;
      this.changed.fire();
    }
    for (const [root, cancel] of this.subscriptions) if (!found.has(root)) cancel();
    for (const [root, { target }] of found) if (daemon && !this.subscriptions.has(root)) void this.subscribe(daemon, root, target);
    if (daemon && (await this.busy(daemon))) this.schedule(Math.max(pollMs, this.restMs));
  }

  // The log has no entry for a typed line, an agent's edit or a background job's step.
  private async subscribe(daemon: Daemon, root: string, target: Target): Promise<void> {
    const events = daemon.api.Subscribe({ target });
    this.subscriptions.set(root, () => events.cancel());
    try {
      for await (const { staged } of read(events)) {
        if (staged && !this.all.some((project) => key(project.root) === root && project.status.revision === staged.revision)) this.soon();
      }
    } catch {
      // The next refresh says what is wrong, and subscribes again.
    }
    this.subscriptions.delete(root);
  }

  // No event tells of what a command writes while it runs.
  private async busy(daemon: Daemon): Promise<boolean> {
    if (vscode.window.terminals.some(isSandboxed)) return true;
    const name = settings().session || "default";
    const listed = unary<{ sessions: { project: Buffer; name: string; commands: number }[] }>((done) => daemon.api.ListSessions({}, done));
    return listed.then(
      ({ sessions }) => sessions.some((session) => session.commands > 0 && session.name === name && this.has(session.project)),
      () => false,
    );
  }

  dispose(): void {
    clearTimeout(this.timer);
    for (const cancel of this.subscriptions.values()) cancel();
    this.due = 0;
    this.changed.dispose();
  }
}
