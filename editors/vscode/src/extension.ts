import * as vscode from "vscode";
import { read, type Daemon } from "./daemon";
import { Diffs, fileScheme } from "./diffs";
import { Link } from "./link";
import type { Change } from "./messages";
import { Projects, type Project } from "./projects";
import { Prompts, promptScheme } from "./prompts";
import { rowsOf } from "./rows";
import { Settler } from "./settle";
import { showState } from "./statusbar";
import { isSandboxed, openTerminal, terminalOptions } from "./terminal";
import { inert, showPath } from "./text";
import { fail, tell } from "./ui";
import { changeItems, stepItems, Tree, type Item } from "./views";

export function activate(context: vscode.ExtensionContext): void {
  const { window, workspace } = vscode;
  const link = new Link();
  const projects = new Projects(link);
  const diffs = new Diffs(link, projects);
  const prompts = new Prompts(redraw);
  const bar = window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  const changes = window.createTreeView("parcai.changes", { treeDataProvider: new Tree(projects, changeItems, "project") });

  function redraw(): void {
    const connected = link.daemon !== undefined;
    const staged = projects.all.reduce((sum, project) => sum + rowsOf(project.status).length, 0);
    showState(bar, { connected, trouble: link.trouble, staged, waiting: prompts.waiting });
    changes.badge = { value: staged, tooltip: `${staged} staged` };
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
    window.registerTreeDataProvider("parcai.steps", new Tree(projects, stepItems)),
    workspace.registerFileSystemProvider(fileScheme, diffs, { isReadonly: true, isCaseSensitive: true }),
    workspace.registerTextDocumentContentProvider(promptScheme, prompts),
    window.registerTerminalProfileProvider("parcai.shell", {
      provideTerminalProfile: () => new vscode.TerminalProfile(terminalOptions()),
    }),
    link.onDidChange(() => {
      redraw();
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
    ...Object.entries(commands(link, projects, diffs, prompts)).map(([name, run]) =>
      vscode.commands.registerCommand(`parcai.${name}`, (...args: never[]) => run(...args).catch(fail)),
    ),
  );
  redraw();
  void link.run((daemon, signal) => follow(daemon, signal, projects, prompts));
}

/** Follows the prompts and the log until either ends. */
async function follow(daemon: Daemon, signal: AbortSignal, projects: Projects, prompts: Prompts): Promise<void> {
  const watch = daemon.api.Watch({});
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

function commands(link: Link, projects: Projects, diffs: Diffs, prompts: Prompts): Record<string, (...args: never[]) => Promise<unknown>> {
  async function settle(project: Project | undefined, work: (settler: Settler) => Promise<void> | undefined): Promise<void> {
    if (!project) return;
    try {
      await vscode.window.withProgress({ location: { viewId: "parcai.changes" } }, async () => work(new Settler(link.need(), project)));
    } finally {
      await projects.refresh();
    }
  }

  async function choose(fits: (project: Project) => unknown, none: string): Promise<Project | undefined> {
    link.need();
    const items = projects.all.filter(fits).map((project) => ({ label: inert(showPath(project.root)), project }));
    if (items.length === 0) tell(none);
    return (items.length > 1 ? await vscode.window.showQuickPick(items, { title: "Which project?" }) : items[0])?.project;
  }

  const withChanges = () => choose((project) => project.status.changes.length, "Nothing is staged.");
  const lastStep = (project?: Project) => project?.steps.find((step) => step.kind !== "STEP_KIND_SET_ASIDE");
  return {
    start: () => link.start(),
    prompts: () => prompts.pick(),
    refresh: () => {
      link.lookAgain();
      return projects.refresh();
    },
    terminal: openTerminal,
    diff: (project: Project, change: Change) => diffs.open(project, change),
    apply: ({ project, path }: Item) => settle(project, (settler) => settler.apply(path ? [path] : [], diffs)),
    discard: ({ project, path }: Item) => settle(project, (settler) => settler.discard(path ? [path] : [])),
    undoStep: ({ project, step }: Item) => settle(project, (settler) => step && settler.undo(step)),
    undoFile: ({ project, step, path }: Item) => settle(project, (settler) => step && path && settler.undoFile(step, path)),
    applyAll: async () => settle(await withChanges(), (settler) => settler.apply([], diffs)),
    discardAll: async () => settle(await withChanges(), (settler) => settler.discard([])),
    undo: async () => {
      const project = await choose(lastStep, "Nothing to undo.");
      const step = lastStep(project);
      await settle(project, (settler) => step && settler.undo(step));
    },
  };
}
