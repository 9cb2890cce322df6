// Opens a conflict in the editor's merge editor. The result stays in memory until it is applied.
import { isUtf8 } from "node:buffer";
import * as vscode from "vscode";
import { address, type Diffs } from "./diffs";
import type { Link } from "./link";
import type { Change } from "./messages";
import { absolute } from "./paths";
import type { Project } from "./projects";
import { report } from "./settle";
import { showPath } from "./text";
import { confirm, fail } from "./ui";

export const mergeScheme = "parcai-merge";

interface Merge {
  uri: vscode.Uri;
  project: Project;
  change: Change;
  /** That of the versions that are being merged. */
  revision: string;
  /** What the last save wrote. Until then, the file has seed. */
  saved?: Buffer;
  seed: Buffer;
  time: number;
}

function isText(content: Uint8Array): boolean {
  return isUtf8(content) && !content.includes(0);
}

/** A marker makes the editor start from its own merge. It takes the line ends from the rest. */
function seedOf(host: Uint8Array): Buffer {
  const end = Buffer.from(host).includes("\r\n") ? "\r\n" : "\n";
  return Buffer.concat([host, Buffer.from(`${end}<<<<<<< project${end}`)]);
}

function unsupported(): never {
  throw vscode.FileSystemError.NoPermissions("This is the result of a merge.");
}

export class Merges implements vscode.FileSystemProvider {
  readonly onDidChangeFile = new vscode.EventEmitter<vscode.FileChangeEvent[]>().event;
  private readonly all = new Map<string, Merge>();
  /** The merge that Apply Merge is closing. */
  private accepted: Merge | undefined;

  constructor(
    private readonly link: Link,
    private readonly diffs: Diffs,
  ) {}

  /** What is no text on both sides opens as a diff. */
  async open(project: Project, change: Change): Promise<void> {
    const { revision } = await this.link.need().status(project.target, [absolute(project.root, change.path)]);
    // An open merge must not take in later versions, and a later merge must not get these from the editor's cache.
    const at = (side: Parameters<typeof address>[2]) => address(project, change.path, side).with({ fragment: revision });
    const [base, host, staged] = [at("SIDE_BASE"), at("SIDE_HOST"), at("SIDE_CLONE")];
    const texts = await Promise.all([this.diffs.readFile(host), this.diffs.readFile(staged), this.diffs.readFile(base)]);
    if (texts[0].length === 0 || !texts.every(isText)) return this.diffs.open(project, change);
    const uri = staged.with({ scheme: mergeScheme, query: `${staged.query}-${revision}`, fragment: "" });
    if (!this.all.has(uri.query)) this.all.set(uri.query, { uri, project, change, revision, seed: seedOf(texts[0]), time: Date.now() });
    const [input1, input2] = [{ uri: staged, title: "Staged" }, { uri: host, title: "Project" }];
    await vscode.commands.executeCommand("_open.mergeEditor", { base, input1, input2, output: uri });
  }

  /** Completes the merge that is on the screen, and applies it. */
  async accept(): Promise<void> {
    const merge = this.shownIn(vscode.window.tabGroups.activeTabGroup.activeTab);
    if (!merge) throw new Error("Open a conflict from Staged Changes first.");
    this.accepted = merge;
    try {
      const done = await vscode.commands.executeCommand<{ successful: boolean } | undefined>("mergeEditor.acceptMerge");
      if (done?.successful) await this.apply(merge);
    } finally {
      this.accepted = undefined;
    }
  }

  /** A save alone applies nothing, since the editor may save by itself. */
  closed(tab: vscode.Tab): void {
    const merge = this.shownIn(tab);
    if (!merge?.saved || merge === this.accepted) return;
    confirm(`Apply your merge of ${showPath(merge.change.path)}?`, ["Until you do, the conflict stays."], "Apply")
      .then((yes) => yes && this.apply(merge))
      .catch(fail);
  }

  private shownIn(tab: vscode.Tab | undefined): Merge | undefined {
    const { result } = (tab?.input ?? {}) as { result?: vscode.Uri };
    return result?.scheme === mergeScheme ? this.all.get(result.query) : undefined;
  }

  private async apply({ uri, project, change, revision, saved, seed }: Merge): Promise<void> {
    if (!saved || saved.equals(seed)) throw new Error("The merge was not saved, so nothing was applied.");
    const name = showPath(change.path);
    const includeHeld = change.held !== "";
    if (includeHeld && !(await confirm(`Apply the held file ${name}?`, [change.held], "Apply Held File"))) return;
    try {
      const daemon = this.link.need();
      const paths = [absolute(project.root, change.path)];
      const outcome = await daemon.outcomeOf(daemon.api.Apply({ target: project.target, paths, revision, includeHeld, resolution: saved }));
      report(outcome.step ? `Applied your merge of ${name}.` : "Nothing was applied.", outcome);
      if (outcome.leftCount === 0) this.all.delete(uri.query);
    } catch (error) {
      await vscode.window.showTextDocument(uri); // The person's work is not lost.
      throw error;
    }
  }

  private need(uri: vscode.Uri): Merge {
    const merge = this.all.get(uri.query);
    if (!merge) throw vscode.FileSystemError.FileNotFound(uri);
    return merge;
  }

  stat(uri: vscode.Uri): vscode.FileStat {
    return { type: vscode.FileType.File, ctime: 0, mtime: this.need(uri).time, size: this.readFile(uri).length };
  }

  readFile(uri: vscode.Uri): Uint8Array {
    const { saved, seed } = this.need(uri);
    return saved ?? seed;
  }

  writeFile(uri: vscode.Uri, content: Uint8Array): void {
    Object.assign(this.need(uri), { saved: Buffer.from(content), time: Date.now() });
  }

  watch = () => new vscode.Disposable(() => undefined);
  readDirectory = () => [];
  createDirectory = unsupported;
  delete = unsupported;
  rename = unsupported;
}
