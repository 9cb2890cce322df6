import { randomInt } from "node:crypto";
import * as vscode from "vscode";
import { unary, type Daemon } from "./daemon";
import type { Prompt, PromptClosed } from "./messages";
import { fail, tell } from "./ui";
import { answerFor, choice, choices, closing, listed, notification, wholeText, type Choice } from "./wording";

interface Question {
  prompt: Prompt;
  /** An id means something only to the daemon that gave it. */
  daemon: Daemon;
  read: boolean;
  /** The answer that was sent from here. */
  sent?: boolean;
  /** Takes its notification off the screen. */
  withdraw?: () => void;
}

export const promptScheme = "parcai-prompt";

const pathOf = (prompt: Prompt) => `/Prompt ${prompt.id}.txt`;

export class Prompts implements vscode.TextDocumentContentProvider {
  private readonly open = new Map<string, Question>();
  private readonly texts = new Map<string, string>();
  /** What each link on the screen means. The keys are random, so no other text can hold a link that answers. */
  private readonly links = new Map<number, [Question, Choice]>();
  private relist: (() => void) | undefined;
  private shown = 0;

  constructor(private readonly redraw: () => void) {}

  get waiting(): number {
    return this.open.size;
  }

  opened(daemon: Daemon, prompt: Prompt): void {
    const question = { prompt, daemon, read: false };
    this.open.set(prompt.id, question);
    this.changed();
    this.ask(question);
  }

  closed(closed: PromptClosed): void {
    const question = this.open.get(closed.id);
    if (!question) return;
    this.end(question);
    if (question.sent !== closed.approved) tell(closing(question.prompt, closed));
  }

  disconnected(): void {
    for (const question of [...this.open.values()]) this.end(question);
  }

  /** Follows a link of a notification. */
  async follow(key: number): Promise<void> {
    const link = this.links.get(key);
    if (link) await this.act(...link);
    else tell("That prompt is over.");
  }

  /** Brings back a prompt whose notification was hidden. */
  pick(): void {
    const [first, second] = this.open.values();
    if (!first) tell("No prompt waits.");
    else if (!second) this.ask(first);
    else this.list();
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.query) ?? "This text is out of date. A prompt that still waits has Show in its notification.";
  }

  private changed(): void {
    this.relist?.();
    this.redraw();
  }

  private list(): void {
    const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { question: Question }>();
    picker.title = "Waiting prompts";
    picker.matchOnDetail = true;
    const relist = () => {
      picker.items = [...this.open.values()].map((question) => ({ ...listed(question.prompt), question }));
      if (this.open.size === 0) picker.hide();
    };
    picker.onDidAccept(() => {
      for (const { question } of picker.selectedItems) this.ask(question);
      picker.hide();
    });
    picker.onDidHide(() => {
      if (this.relist === relist) this.relist = undefined;
      picker.dispose();
    });
    this.relist = relist;
    relist();
    picker.show();
  }

  private end(question: Question): void {
    this.open.delete(question.prompt.id);
    question.withdraw?.();
    const { tabGroups } = vscode.window;
    const itsText = ({ input }: vscode.Tab) =>
      input instanceof vscode.TabInputText && input.uri.scheme === promptScheme && input.uri.path === pathOf(question.prompt);
    void tabGroups.close(tabGroups.all.flatMap(({ tabs }) => tabs.filter(itsText)), true);
    this.changed();
  }

  // The only notification that an extension can take back is one of progress. It has links, and no button but Cancel.
  private ask(question: Question): void {
    question.withdraw?.();
    if (!this.open.has(question.prompt.id)) return;
    const offered = choices(question.prompt, question.read).map((label) => ({ label, key: randomInt(2 ** 40) }));
    for (const { label, key } of offered) this.links.set(key, [question, label]);
    const withdrawn = new Promise<void>((resolve) => {
      question.withdraw = () => {
        for (const { key } of offered) this.links.delete(key);
        resolve();
      };
    });
    const options = { location: vscode.ProgressLocation.Notification, title: notification(question.prompt, offered), cancellable: true };
    void vscode.window.withProgress(options, (_, cancel) => {
      cancel.onCancellationRequested(() => void this.act(question, choice.no).catch(fail));
      return withdrawn;
    });
  }

  private async act(question: Question, picked: Choice): Promise<void> {
    const answer = answerFor(picked);
    if (!answer) {
      await this.show(question);
      this.ask(question);
      return;
    }
    question.withdraw?.();
    question.sent = answer.yes;
    await unary((done) => question.daemon.api.AnswerPrompt({ answer: { id: question.prompt.id, ...answer } }, done));
  }

  private async show(question: Question): Promise<void> {
    // The editor keeps a document by its address, so each showing has a new one.
    const query = `${Date.now()}-${this.shown++}`;
    this.texts.set(query, wholeText(question.prompt));
    try {
      const uri = vscode.Uri.from({ scheme: promptScheme, path: pathOf(question.prompt), query });
      await vscode.window.showTextDocument(await vscode.workspace.openTextDocument(uri), { preview: false });
      question.read = true;
    } finally {
      this.texts.delete(query);
    }
  }
}
