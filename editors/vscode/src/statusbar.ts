import * as vscode from "vscode";
import { count, inert } from "./text";

export interface State {
  connected: boolean;
  trouble: string;
  staged: number;
  waiting: number;
}

export function showState(item: vscode.StatusBarItem, { connected, trouble, staged, waiting }: State): void {
  item.name = "parcai";
  item.backgroundColor = waiting > 0 ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
  if (connected) {
    item.text = `$(shield) parcai: ${staged} staged${waiting > 0 ? `, ${count(waiting, "prompt")}` : ""}`;
    item.tooltip = waiting > 0 ? "Show the waiting prompts" : "Connected. Show the staged changes";
    item.command = waiting > 0 ? "parcai.prompts" : "parcai.changes.focus";
  } else {
    item.text = "$(debug-disconnect) parcai: not connected";
    item.tooltip = inert(`${trouble}\nClick to start the daemon`.trim());
    item.command = "parcai.start";
  }
  item.show();
}
