// Every message passes through here, so that none can hold a link or an icon.
import { homedir } from "node:os";
import * as vscode from "vscode";
import { program, stateFolder, type Settings } from "./settings";
import { inert, reason } from "./text";

export function tell(text: string): void {
  void vscode.window.showInformationMessage(inert(text));
}

export function warn(text: string): void {
  void vscode.window.showWarningMessage(inert(text));
}

export function fail(error: unknown): void {
  void vscode.window.showErrorMessage(inert(reason(error)));
}

/** Asks in a modal dialog. Cancelling gives undefined. */
export async function confirm<T extends string>(question: string, lines: string[], ...buttons: T[]): Promise<T | undefined> {
  return vscode.window.showWarningMessage(inert(question), { modal: true, detail: inert(lines.join("\n")) }, ...buttons);
}

export function settings(): Settings {
  const section = vscode.workspace.getConfiguration("parcai");
  const text = (name: string) => section.get(name, "").trim();
  return { path: text("path"), stateFolder: text("stateFolder"), session: text("session") };
}

/** Where parcaictl and its state are. Throws if the settings are wrong. */
export function installation(): { program: string; state: string } {
  return { program: program(settings(), process.env, homedir()), state: stateFolder(settings(), process.env, homedir()) };
}
