import { posix } from "node:path";
import * as vscode from "vscode";
import type { Step } from "./messages";
import { indivisible } from "./partial";
import { distinct, unitOf } from "./paths";
import type { Project, Projects } from "./projects";
import { marksOf, rowsOf, type Row } from "./rows";
import { count, inert, showPath } from "./text";

const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

/** A line of either view, with what its buttons act on. */
export class Item extends vscode.TreeItem {
  children?: () => Item[];
  project?: Project;
  path?: Buffer;
  step?: Step;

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
  deleted: icon("diff-removed", "charts.red"),
};

function changeItem(project: Project, row: Row, alone: boolean): Item {
  const marks = marksOf(row);
  const name = showPath(row.path);
  const folder = posix.dirname(name);
  const description = marks.join(", ") + (folder === "." ? "" : ` · ${folder}`);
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
    item.children = () =>
      row.changes.toSorted((a, b) => grave(b) - grave(a)).map((member) => changeItem(project, { path: member.path, changes: [member] }, false));
  } else if (change?.type !== "FILE_TYPE_FOLDER") {
    item.command = { command: "parcai.diff", title: "Open Diff", arguments: [project, change] };
  }
  return item;
}

export function changeItems(project: Project): Item[] {
  return rowsOf(project.status).map((row) => changeItem(project, row, true));
}

export function stepItems(project: Project): Item[] {
  return project.steps.map((step) => {
    const kind = typeof step.kind === "string" ? step.kind.replace("STEP_KIND_", "").replace("_", " ").toLowerCase() : "step";
    const why = indivisible(step);
    const whole = why ? `Only the whole step can be undone: ${why}.` : "";
    const file = (path: Buffer) =>
      new Item(showPath(path), why ? "only with its step" : "", [showPath(path), whole], { project, step, path, contextValue: why ? undefined : "stepFile" });
    const description = [count(step.count, "file"), step.label].filter(Boolean).join(" · ");
    return new Item(`${step.id}: ${kind}`, description, [new Date(step.unixMs).toLocaleString(), step.label, whole], {
      id: `${project.root.toString("hex")} ${step.id}`,
      project,
      step,
      contextValue: "step",
      iconPath: icon("history"),
      collapsibleState: step.paths.length > 0 ? Collapsed : None,
      children: () => distinct(step.paths.map(unitOf)).map(file),
    });
  });
}

/** Lists each project's items, under the project's name if there are several. */
export class Tree implements vscode.TreeDataProvider<Item> {
  readonly onDidChangeTreeData: vscode.Event<void>;

  constructor(
    private readonly projects: Projects,
    private readonly itemsOf: (project: Project) => Item[],
    private readonly projectContext?: string,
  ) {
    this.onDidChangeTreeData = projects.onDidChange;
  }

  getTreeItem(item: Item): Item {
    return item;
  }

  getChildren(parent?: Item): Item[] {
    if (parent) return parent.children?.() ?? [];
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
