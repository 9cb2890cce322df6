import * as vscode from "vscode";
import { installation, settings } from "./ui";

const name = "parcai sandbox";

export function isSandboxed(terminal: vscode.Terminal): boolean {
  return terminal.creationOptions.name === name && terminal.exitStatus === undefined;
}

/** Undefined if the user chose no folder. */
export async function terminalOptions(): Promise<vscode.TerminalOptions | undefined> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (folders.length === 0) throw new Error("A sandboxed terminal needs a project. Open a folder first.");
  const folder = folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0];
  if (!folder) return undefined;
  const { program, state } = installation();
  const { session } = settings();
  return {
    name,
    shellPath: program,
    shellArgs: ["shell", ...(session ? [`--session=${session}`] : [])],
    cwd: folder.uri,
    env: { PARCAI_HOME: state },
    iconPath: new vscode.ThemeIcon("shield"),
    // A terminal that came back with the window would start a daemon unasked.
    isTransient: true,
  };
}
