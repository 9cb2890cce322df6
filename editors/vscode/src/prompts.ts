import * as vscode from "vscode";
import { unary, type Daemon } from "./daemon";
import type { Prompt, PromptClosed } from "./messages";
import { inert, showPath } from "./text";
import { fail, tell } from "./ui";
import { answerFor, choice, choices, closing, summary, wholeText } from "./wording";

interface Question {
  prompt: Prompt;
  /** An id means something only to the daemon that gave it. */
  daemon: Daemon;
  read: boolean;
  /** The answer that was sent from here. */
  sent?: boolean;
  /** How it ended. */
  over?: string;
}

export const promptScheme = "parcai-prompt";

export class Prompts implements vscode.TextDocumentContentProvider {
  private readonly open = new Map<string, Question>();
  private readonly texts = new Map<string, string>();
  private shown = 0;

  constructor(private readonly changed: () => void) {}

  get waiting(): number {
    return this.open.size;
  }

  opened(daemon: Daemon, prompt: Prompt): void {
    const question = { prompt, daemon, read: false };
    this.open.set(prompt.id, question);
    this.changed();
    this.ask(question).catch(fail);
  }

  closed(closed: PromptClosed): void {
    const question = this.open.get(closed.id);
    if (!question) return;
    this.open.delete(closed.id);
    question.over = closing(question.prompt, closed);
    // An extension cannot take a notification back, so another one follows it.
    if (question.sent !== closed.approved) tell(question.over);
    this.changed();
  }

  disconnected(): void {
    for (const question of this.open.values()) question.over = `Closed with the connection to parcaid: ${question.prompt.title}`;
    this.open.clear();
    this.changed();
  }

  /** Brings back a prompt whose notification was dismissed. */
  async pick(): Promise<void> {
    const items = [...this.open.values()].map((question) => ({
      label: inert(question.prompt.title),
      description: inert(showPath(question.prompt.project)),
      question,
    }));
    if (items.length === 0) tell("No prompt waits.");
    const picked = items.length > 1 ? await vscode.window.showQuickPick(items, { title: "Waiting prompts" }) : items[0];
    if (picked) await this.ask(picked.question);
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.query) ?? "This prompt is over.";
  }

  private async ask(question: Question): Promise<void> {
    const { prompt, daemon } = question;
    for (;;) {
      // Only an error with buttons stays on the screen until it is answered.
      const picked = await vscode.window.showErrorMessage(summary(prompt), ...choices(prompt, question.read));
      if (picked && question.over) {
        tell(`Too late. ${question.over}`);
        return;
      }
      if (picked === choice.show) {
        await this.show(question);
        continue;
      }
      const answer = answerFor(picked);
      if (!answer) return;
      question.sent = answer.yes;
      await unary((done) => daemon.api.AnswerPrompt({ answer: { id: prompt.id, ...answer } }, done));
      return;
    }
  }

  private async show(question: Question): Promise<void> {
    // The editor keeps a document by its address, so each showing has a new one.
    const query = `${Date.now()}-${this.shown++}`;
    this.texts.set(query, wholeText(question.prompt));
    try {
      const uri = vscode.Uri.from({ scheme: promptScheme, path: `/Prompt ${question.prompt.id}.txt`, query });
      await vscode.window.showTextDocument(await vscode.workspace.openTextDocument(uri), { preview: false });
      question.read = true;
    } finally {
      this.texts.delete(query);
    }
  }
}
