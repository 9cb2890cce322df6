// Serves both versions of a staged file, or of a file in a step, to the editor's own diff, read-only.
import { posix } from "node:path";
import * as vscode from "vscode";
import type { Link } from "./link";
import type { Change, Side, Step } from "./messages";
import { absolute, key } from "./paths";
import { targetAt, type Project, type Projects } from "./projects";
import { showPath } from "./text";

export const fileScheme = "parcai";
const maxMiB = 50;

// The bytes go in the query. The path is for show, and for the choice of a language.
export function address(project: Project, path: Buffer, side: Side, step = 0): vscode.Uri {
  const parts = [side, project.root.toString("hex"), path.toString("hex"), Buffer.from(project.target.session ?? "").toString("hex"), step];
  return vscode.Uri.from({ scheme: fileScheme, path: posix.join("/", showPath(path)), query: parts.join("-") });
}

export function parse(uri: vscode.Uri): { side: Side; root: Buffer; path: Buffer; session: string; step: number } {
  const [side, root = "", path = "", session = "", step = 0] = uri.query.split("-");
  const bytes = (hex: string) => Buffer.from(hex, "hex");
  return { side: side as Side, root: bytes(root), path: bytes(path), session: bytes(session).toString(), step: Number(step) };
}

function readOnly(): never {
  throw vscode.FileSystemError.NoPermissions("This version is read-only.");
}

export class Diffs implements vscode.FileSystemProvider {
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  private version = Date.now();
  /** The revision of each file when its diff was opened, by absolute path. */
  private readonly opened = new Map<string, string>();

  constructor(
    private readonly link: Link,
    private readonly projects: Projects,
  ) {}

  async open(project: Project, { path, renamedFrom }: Change): Promise<void> {
    const file = absolute(project.root, path);
    this.opened.set(key(file), (await this.link.need().status(project.target, [file])).revision);
    const title = `${posix.basename(showPath(path))} (project ↔ staged)`;
    const before = address(project, renamedFrom.length > 0 ? renamedFrom : path, "SIDE_HOST");
    await vscode.commands.executeCommand("vscode.diff", before, address(project, path, "SIDE_CLONE"), title);
  }

  async openStep(project: Project, { id }: Step, path: Buffer): Promise<void> {
    const title = `${posix.basename(showPath(path))} (step ${id})`;
    await vscode.commands.executeCommand("vscode.diff", address(project, path, "SIDE_HOST", id), address(project, path, "SIDE_CLONE", id), title);
  }

  /** The paths that changed after their diff was opened. */
  async outdated(project: Project, changes: Change[]): Promise<Buffer[]> {
    const paths: Buffer[] = [];
    for (const { path } of changes) {
      const file = absolute(project.root, path);
      const seen = this.opened.get(key(file));
      if (seen !== undefined && seen !== (await this.link.need().status(project.target, [file])).revision) paths.push(path);
    }
    return paths;
  }

  /** Reloads the open diffs of staged files, and closes those whose change is settled. */
  update(): void {
    if (!this.link.daemon || this.projects.failures.length > 0) return;
    this.version++;
    const staged = new Set(this.projects.all.flatMap(({ root, status }) => status.changes.map(({ path }) => key(absolute(root, path)))));
    for (const file of this.opened.keys()) if (!staged.has(file)) this.opened.delete(file);
    for (const tab of vscode.window.tabGroups.all.flatMap((group) => group.tabs)) {
      if (!(tab.input instanceof vscode.TabInputTextDiff) || tab.input.modified.scheme !== fileScheme) continue;
      const { root, path, step } = parse(tab.input.modified);
      if (step !== 0) continue;
      if (staged.has(key(absolute(root, path)))) {
        this.changed.fire([tab.input.original, tab.input.modified].map((uri) => ({ type: vscode.FileChangeType.Changed, uri })));
      } else {
        void vscode.window.tabGroups.close(tab, true);
      }
    }
  }

  stat(): vscode.FileStat {
    // The editor reads again when the time or size differ, and needs neither to be true.
    return { type: vscode.FileType.File, ctime: 0, mtime: this.version, size: 0, permissions: vscode.FilePermission.Readonly };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const { side, root, path, session, step } = parse(uri);
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of this.link.need().file(targetAt(root, session), absolute(root, path), side, step)) {
      size += chunk.length;
      if (size > maxMiB << 20) throw new Error(`The file is over ${maxMiB} MiB. Use parcaictl ${step ? "show" : "diff"}.`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  watch = () => new vscode.Disposable(() => undefined);
  readDirectory = () => [];
  createDirectory = readOnly;
  writeFile = readOnly;
  delete = readOnly;
  rename = readOnly;
}
