import * as vscode from "vscode";
import { installation, settings } from "./ui";

const name = "parcai sandbox";

export function isSandboxed(terminal: vscode.Terminal): boolean {
  return terminal.creationOptions.name === name && terminal.exitStatus === undefined;
}

export async function openTerminal(): Promise<void> {
  const options = terminalOptions();
  const folders = vscode.workspace.workspaceFolders ?? [];
  const folder = folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0];
  if (folder) vscode.window.createTerminal({ ...options, cwd: folder.uri }).show();
}

/** Names no folder: for a profile, the editor has already asked for one. */
export function terminalOptions(): vscode.TerminalOptions {
  if (!vscode.workspace.workspaceFolders?.length) throw new Error("A sandboxed terminal needs a project. Open a folder first.");
  const { program, state } = installation();
  const { session } = settings();
  return {
    name,
    shellPath: program,
    shellArgs: ["shell", ...(session ? [`--session=${session}`] : [])],
    env: { PARCAI_HOME: state },
    iconPath: new vscode.ThemeIcon("shield"),
    // A terminal that came back with the window would start a daemon unasked.
    isTransient: true,
  };
}
