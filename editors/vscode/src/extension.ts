import { realpath } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import * as vscode from "vscode";
import { read, type Daemon } from "./daemon";
import { Diffs, fileScheme, parse } from "./diffs";
import { Link } from "./link";
import { Merges, mergeScheme } from "./merges";
import type { Change, Step } from "./messages";
import { below } from "./paths";
import { Projects, type Project } from "./projects";
import { Prompts, promptScheme } from "./prompts";
import { reviewOf, withRenames } from "./rows";
import { Settler } from "./settle";
import { showState } from "./statusbar";
import { isSandboxed, openTerminal, terminalOptions } from "./terminal";
import { inert, showPath } from "./text";
import { fail, tell } from "./ui";
import { Undoer } from "./undo";
import { changeItems, stepItems, Tree, type Item } from "./views";

export function activate(context: vscode.ExtensionContext): void {
  const { window, workspace } = vscode;
  const link = new Link();
  const projects = new Projects(link);
  const diffs = new Diffs(link, projects);
  const merges = new Merges(link, diffs);
  const prompts = new Prompts(redraw);
  const bar = window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  const changes = window.createTreeView("parcai.changes", { treeDataProvider: new Tree(projects, changeItems, "project") });
  const steps = window.createTreeView("parcai.steps", { treeDataProvider: new Tree(projects, stepItems) });

  function redraw(): void {
    const connected = link.daemon !== undefined;
    const reviews = projects.all.map(({ status }) => reviewOf(status));
    const staged = reviews.reduce((sum, { shown, ignored }) => sum + shown.length + Math.min(ignored.length, 1), 0);
    showState(bar, { connected, trouble: link.trouble, staged, waiting: prompts.waiting });
    changes.badge = { value: staged, tooltip: `${staged} staged` };
    const { only } = projects.history;
    steps.description = only && inert(showPath(only.path));
    void vscode.commands.executeCommand("setContext", "parcai.oneFile", only !== undefined);
    void vscode.commands.executeCommand("setContext", "parcai.connected", connected);
  }

  const terminalChanged = (terminal: vscode.Terminal) => {
    if (isSandboxed(terminal)) link.lookAgain();
    projects.soon();
  };
  context.subscriptions.push(
    link,
    projects,
    bar,
    changes,
    steps,
    workspace.registerFileSystemProvider(fileScheme, diffs, { isReadonly: true, isCaseSensitive: true }),
    workspace.registerFileSystemProvider(mergeScheme, merges, { isCaseSensitive: true }),
    window.tabGroups.onDidChangeTabs(({ closed }) => {
      for (const tab of closed) merges.closed(tab);
    }),
    workspace.registerTextDocumentContentProvider(promptScheme, prompts),
    window.registerTerminalProfileProvider("parcai.shell", {
      provideTerminalProfile: () => new vscode.TerminalProfile(terminalOptions()),
    }),
    link.onDidChange(() => {
      redraw();
      projects.history.forget();
      void projects.refresh();
    }),
    projects.onDidChange(() => {
      redraw();
      diffs.update();
    }),
    window.onDidChangeWindowState(({ focused }) => {
      if (!focused) return;
      link.lookAgain();
      projects.soon();
    }),
    window.onDidOpenTerminal(terminalChanged),
    window.onDidCloseTerminal(terminalChanged),
    changes.onDidChangeVisibility(() => projects.soon()),
    workspace.onDidSaveTextDocument(() => projects.soon()),
    workspace.onDidChangeWorkspaceFolders(() => projects.soon()),
    workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("parcai")) link.reconnect();
    }),
    ...Object.entries({ ...commands(link, projects, diffs, merges, prompts), ...historyCommands(link, projects, diffs, redraw) }).map(([name, run]) =>
      vscode.commands.registerCommand(`parcai.${name}`, (...args: never[]) => run(...args).catch(fail)),
    ),
  );
  redraw();
  void link.run((daemon, signal) => follow(daemon, signal, projects, prompts));
}

/** How long prompts wait for a window that has gone, since it may be reloading. */
const reloadMs = 60_000;

/** Follows the prompts and the log until either ends. */
async function follow(daemon: Daemon, signal: AbortSignal, projects: Projects, prompts: Prompts): Promise<void> {
  const watch = daemon.api.Watch({ lingerMs: reloadMs });
  const log = daemon.api.Log({ allProjects: true, follow: true, limit: 1, kinds: ["command", "step"] });
  signal.addEventListener("abort", () => {
    watch.cancel();
    log.cancel();
  });
  const followPrompts = async () => {
    for await (const { prompt, promptClosed } of read(watch)) {
      if (prompt) prompts.opened(daemon, prompt);
      if (promptClosed) prompts.closed(promptClosed);
      projects.soon();
    }
  };
  const followLog = async () => {
    for await (const { entries } of read(log)) if (entries.some((entry) => projects.has(entry.project))) projects.soon();
  };
  await Promise.race([followPrompts(), followLog()]).finally(() => prompts.disconnected());
}

type Commands = Record<string, (...args: never[]) => Promise<unknown>>;

/** The editor passes no row for a click that came during a redraw. */
function onRow(run: (item: Item) => Promise<void>): (item?: Item) => Promise<void> {
  return (item) => (item ? run(item) : Promise.reject(new Error("The list had just changed, so nothing was done. Try again.")));
}

async function inView(viewId: string, projects: Projects, work: () => Promise<void> | undefined): Promise<void> {
  try {
    await vscode.window.withProgress({ location: { viewId } }, async () => work());
  } finally {
    await projects.refresh();
  }
}

async function choose(among: Project[], none: string): Promise<Project | undefined> {
  const items = among.map((project) => ({ label: inert(showPath(project.root)), project }));
  if (items.length === 0) tell(none);
  return (items.length > 1 ? await vscode.window.showQuickPick(items, { title: "Which project?" }) : items[0])?.project;
}

function commands(link: Link, projects: Projects, diffs: Diffs, merges: Merges, prompts: Prompts): Commands {
  const settle = (project: Project | undefined, work: (settler: Settler) => Promise<void>) =>
    inView("parcai.changes", projects, () => project && work(new Settler(link.need(), project)));
  const pathsOf = ({ project, path }: Item) => (project && path ? withRenames(project.status, path) : []);
  const withChanges = () => {
    link.need();
    return choose(projects.all.filter(({ status }) => status.changes.length > 0), "Nothing is staged.");
  };
  return {
    start: () => link.start(),
    prompts: () => {
      prompts.pick();
      return Promise.resolve();
    },
    answer: (key: number) => prompts.follow(key),
    refresh: () => {
      link.lookAgain();
      projects.history.forget();
      return projects.refresh();
    },
    terminal: openTerminal,
    diff: (project: Project, change: Change) => diffs.open(project, change),
    merge: (project: Project, change: Change) => merges.open(project, change),
    applyMerge: () => inView("parcai.changes", projects, () => merges.accept()),
    apply: onRow((item) => settle(item.project, (settler) => settler.apply(pathsOf(item), diffs))),
    discard: onRow((item) => settle(item.project, (settler) => settler.discard(pathsOf(item)))),
    applyAll: async () => settle(await withChanges(), (settler) => settler.apply([], diffs)),
    discardAll: async () => settle(await withChanges(), (settler) => settler.discard([])),
  };
}

/** The project and the path of a real file, or of one in a diff. */
async function placeOf(uri: vscode.Uri | undefined, projects: Project[]): Promise<{ root: Buffer; path: Buffer }> {
  if (uri?.scheme === fileScheme) return parse(uri);
  if (uri?.scheme !== "file") throw new Error("Open a file of the project first.");
  const folder = await realpath(dirname(uri.fsPath)).catch(() => dirname(uri.fsPath));
  const file = Buffer.from(join(folder, basename(uri.fsPath)));
  for (const { root } of projects.toSorted((a, b) => b.root.length - a.root.length)) {
    const path = below(root, file);
    if (path) return { root, path };
  }
  throw new Error(`${showPath(file)} is in no project of this workspace.`);
}

function historyCommands(link: Link, projects: Projects, diffs: Diffs, redraw: () => void): Commands {
  const { history } = projects;
  const undo = (project: Project | undefined, work: (undoer: Undoer) => Promise<void> | undefined) =>
    inView("parcai.steps", projects, () => project && work(new Undoer(link.need(), project)));
  const withSteps = () => {
    link.need();
    return choose(projects.all.filter((project) => history.only ?? project.history.steps.length > 0), "There are no steps yet.");
  };
  const relist = (change: () => void) => {
    change();
    redraw();
    return projects.refresh();
  };
  return {
    stepDiff: (project: Project, step: Step, path: Buffer) => diffs.openStep(project, step, path),
    undoStep: onRow(({ project, step }) => undo(project, (undoer) => step && undoer.step(step))),
    undoFile: onRow(({ project, step, path }) => undo(project, (undoer) => step && path && undoer.file(step, path))),
    redoStep: onRow((item) => undo(item.project, (undoer) => (item.undo ? undoer.redo(item.undo) : undefined))),
    undo: async () => undo(await withSteps(), (undoer) => undoer.last()),
    undoTurn: async () => undo(await withSteps(), (undoer) => undoer.turn()),
    redo: async () => undo(await withSteps(), (undoer) => undoer.redoLast()),
    older: () => relist(() => history.extend()),
    allSteps: () => relist(() => history.restrict(undefined)),
    fileHistory: async (uri?: vscode.Uri) => {
      link.need();
      const place = await placeOf(uri ?? vscode.window.activeTextEditor?.document.uri, projects.all);
      await relist(() => history.restrict(place));
      await vscode.commands.executeCommand("parcai.steps.focus");
    },
  };
}
