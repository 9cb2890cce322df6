import { posix } from "node:path";
import * as vscode from "vscode";
import type { Step } from "./messages";
import { holds } from "./paths";
import type { Project, Projects } from "./projects";
import { marksOf, reviewOf, split, topsOf, type Row } from "./rows";
import { causeOf, kindOf, summaryOf, undoneIn } from "./steps";
import { count, cut, firstOf, inert, showPath } from "./text";

const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
/** The daemon names no more paths of one step. */
const mostPaths = 1000;
/** A longer cause would push the lines and the time out of a side bar. */
const mostInLabel = 24;
/** With more changes, folders start closed. */
const mostOpen = 200;

/** A line of either view, with what its buttons act on. */
export class Item extends vscode.TreeItem {
  children?: () => Item[];
  project?: Project;
  path?: Buffer;
  step?: Step;
  /** The undo that Redo reverses. */
  undo?: number;
  /** Changes when children that are made on demand do. */
  version?: string;

  constructor(label: string, description: string, tooltip: string[], more: Partial<Item>) {
    super(inert(label), None);
    this.description = inert(description);
    this.tooltip = inert(tooltip.filter(Boolean).join("\n"));
    Object.assign(this, more);
  }
}

function icon(name: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, color ? new vscode.ThemeColor(color) : undefined);
}

const markIcons: Partial<Record<string, vscode.ThemeIcon>> = {
  conflict: icon("warning", "list.errorForeground"),
  held: icon("lock", "list.warningForeground"),
  "git folder": icon("git-commit"),
  added: icon("diff-added", "charts.green"),
  modified: icon("diff-modified", "charts.blue"),
  renamed: icon("diff-renamed", "charts.blue"),
  deleted: icon("diff-removed", "charts.red"),
};

function changeItem(project: Project, row: Row, alone: boolean, within = "."): Item {
  const marks = marksOf(row);
  const name = showPath(row.path);
  const folder = posix.dirname(name);
  const description = marks.join(", ") + (folder === within ? "" : ` · ${folder}`);
  const item = new Item(posix.basename(name), description, [name, marks.join(", "), ...new Set(row.changes.map((change) => change.held))], {
    project,
    path: row.path,
    iconPath: markIcons[marks[0] ?? ""],
    contextValue: alone ? "change" : undefined,
  });
  const [change] = row.changes;
  if (row.git !== undefined) {
    const grave = ({ held, conflict }: Row["changes"][number]) => Number(conflict || held !== "");
    item.collapsibleState = Collapsed;
    item.version = versionOf([row]);
    item.children = () =>
      row.changes.toSorted((a, b) => grave(b) - grave(a)).map((member) => changeItem(project, { path: member.path, changes: [member] }, false));
  } else if (change?.conflict && change.type === "FILE_TYPE_FILE" && change.kind !== "CHANGE_KIND_DELETED") {
    item.command = { command: "parcai.merge", title: "Open Merge Editor", arguments: [project, change] };
  } else if (change?.type !== "FILE_TYPE_FOLDER") {
    item.command = { command: "parcai.diff", title: "Open Diff", arguments: [project, change] };
  }
  return item;
}

function versionOf(rows: Row[]): string {
  return rows.flatMap(({ changes }) => changes.map(({ revision }) => revision)).join();
}

/** The items in one folder. A closed folder says what in it needs a look. */
function treeItems(project: Project, rows: Row[], open: boolean, within?: Buffer): Item[] {
  const skip = within ? within.length + 1 : 0;
  const { folders, files } = split(rows, skip);
  const folderItems = folders.map(({ path, rows: inside }) => {
    const marks = new Set(inside.flatMap(marksOf));
    const words = [...["conflict", "held", "not in git"].filter((mark) => marks.has(mark)), count(inside.length, "change")];
    let children: Item[] | undefined;
    const item: Item = new Item(showPath(path.subarray(skip)), words.join(", "), [showPath(path)], {
      project,
      path,
      iconPath: markIcons[words[0] ?? ""] ?? icon("folder"),
      contextValue: "change",
      collapsibleState: open ? Expanded : Collapsed,
      version: open ? undefined : versionOf(inside),
      children: () => (children ??= treeItems(item.project ?? project, inside, open, path)),
    });
    return item;
  });
  return [...folderItems, ...files.map((row) => changeItem(project, row, true, within && showPath(within)))];
}

export function changeItems(project: Project): Item[] {
  const { shown, ignored } = reviewOf(project.status);
  const items = treeItems(project, shown, shown.length <= mostOpen);
  if (ignored.length === 0) return items;
  const tops = topsOf(ignored);
  const more = { iconPath: icon("diff-ignored"), collapsibleState: Collapsed, version: versionOf(ignored), children: () => treeItems(project, ignored, false) };
  const summary = `${count(ignored.length, "change")} in ${firstOf(tops, 5).join(", ")}`;
  return [...items, new Item("Ignored by git", summary, [...firstOf(tops, 30), "Apply All takes these too."], more)];
}

const kindIcons: Partial<Record<string, string>> = {
  command: "terminal",
  overlap: "terminal",
  background: "gear",
  edit: "edit",
  apply: "check",
  discard: "close",
  checkpoint: "bookmark",
  undo: "discard",
  redo: "redo",
};

function stepIcon(step: Step, undone: boolean): vscode.ThemeIcon {
  if (undone) return icon("circle-slash", "disabledForeground");
  return step.dropped ? icon("warning", "list.warningForeground") : icon(kindIcons[kindOf(step)] ?? "history");
}

/** The private home is not shown, and goes back only with its whole step. */
function inHome(path: Buffer): boolean {
  return holds(Buffer.from("~"), path);
}

function stepDiff(project: Project, step: Step, path: Buffer): vscode.Command | undefined {
  if (inHome(path) || posix.basename(showPath(path)) === ".git") return undefined;
  return { command: "parcai.stepDiff", title: "Open Diff", arguments: [project, step, path] };
}

function stepFiles(project: Project, step: Step, undone: boolean): Item[] {
  const files = step.paths.map((path) => {
    const name = showPath(path);
    const folder = posix.dirname(name);
    const more = { project, step, path, command: stepDiff(project, step, path), contextValue: undone || inHome(path) ? undefined : "stepFile" };
    return new Item(posix.basename(name), folder === "." ? "" : folder, [name], { ...more, iconPath: icon("file") });
  });
  const rest = step.count - files.length;
  return files.length < mostPaths || rest <= 0 ? files : [...files, new Item(`and ${rest} more`, "", [`parcaictl show ${step.id} has them all.`], {})];
}

/** undo is the step that has undone this one, if it is undone. */
function stepItem(project: Project, step: Step, undo: number | undefined, now: Date): Item {
  const { file } = project.history;
  const undone = undo !== undefined;
  const isUndo = kindOf(step) === "undo";
  const summary = summaryOf(step, undone, now);
  const tooltip = [
    causeOf(step),
    step.reverses.length > 0 ? step.label : "",
    summary,
    step.others.length > 0 ? `Also running: ${step.others.join("; ")}` : "",
    undone ? `Step ${undo} has undone it.` : "",
    step.dropped ? "Some of what an undo would bring back is not kept." : "",
  ];
  const item = new Item(`${step.id}: ${cut(causeOf(step), mostInLabel)}`, summary, tooltip, {
    id: [project.root.toString("hex"), step.id, file?.toString("hex")].join(),
    project,
    step,
    undo: undo ?? step.id,
    iconPath: stepIcon(step, undone),
  });
  if (undone) item.contextValue = isUndo ? undefined : "redo";
  else if (file) item.contextValue = "stepFile";
  else item.contextValue = isUndo ? "redo" : "step";
  if (file) return Object.assign(item, { path: file, command: stepDiff(project, step, file) });
  return Object.assign(item, { collapsibleState: step.paths.length > 0 ? Collapsed : None, children: () => stepFiles(project, step, undone) });
}

export function stepItems(project: Project): Item[] {
  const { steps, more } = project.history;
  const [undone, now] = [undoneIn(steps), new Date()];
  const older = new Item("Show Older Steps", "", [], { iconPath: icon("ellipsis"), command: { command: "parcai.older", title: "Show Older Steps" } });
  return [...steps.map((step) => stepItem(project, step, undone.get(step.id), now)), ...(more ? [older] : [])];
}

/** The items, with those under a project's name or an open folder. */
function flat(items: Item[]): Item[] {
  return items.flatMap((item) => (item.collapsibleState === Expanded ? [item, ...flat(item.children?.() ?? [])] : item));
}

function looks(items: Item[]): string {
  return JSON.stringify(items.map((item) => [item.id, item.label, item.description, item.tooltip, item.version, item.undo, item.project?.target.session]));
}

/** Lists each project's items, under the project's name if there are several. */
export class Tree implements vscode.TreeDataProvider<Item> {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private drawn: Item[] | undefined;

  constructor(
    private readonly projects: Projects,
    private readonly itemsOf: (project: Project) => Item[],
    private readonly projectContext?: string,
  ) {
    projects.onDidChange(() => this.update());
  }

  // The editor loses a click during a redraw, so rows that would look the same only get the new project.
  private update(): void {
    const fresh = this.drawn && flat(this.top());
    if (this.drawn && fresh && looks(this.drawn) === looks(fresh)) {
      for (const [i, item] of this.drawn.entries()) item.project = fresh[i]?.project;
      return;
    }
    this.drawn = undefined;
    this.changed.fire();
  }

  getTreeItem(item: Item): Item {
    return item;
  }

  getChildren(parent?: Item): Item[] {
    if (parent) return parent.children?.() ?? [];
    const items = this.top();
    this.drawn = flat(items);
    return items;
  }

  private top(): Item[] {
    const { all, failures } = this.projects;
    const items = all.flatMap((project) => {
      const children = this.itemsOf(project);
      if (all.length === 1 || children.length === 0) return children;
      const root = showPath(project.root);
      const more = { project, children: () => children, collapsibleState: Expanded, contextValue: this.projectContext };
      return [new Item(posix.basename(root), posix.dirname(root), [root], more)];
    });
    return [...failures.map((failure) => new Item(failure, "", [failure], { iconPath: icon("error") })), ...items];
  }
}
