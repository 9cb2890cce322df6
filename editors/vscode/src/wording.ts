// What is said about a prompt, and which answers it offers.
import type { Prompt, PromptClosed } from "./messages";
import { count, cut, inert, showPath } from "./text";

export const choice = { once: "Yes, Once", session: "For the Session", no: "No", show: "Show" } as const;
export type Choice = (typeof choice)[keyof typeof choice];

/** The editor cuts a notification at 1,000 characters, and a low window shows fewer. */
const mostInNotification = 600;

/** A yes needs no Show only for a confined command or a host, and only if the notification holds all of the prompt. */
export function choices(prompt: Prompt, read: boolean): Choice[] {
  const confined = prompt.kind === "PROMPT_KIND_COMMAND" || prompt.kind === "PROMPT_KIND_HOST";
  if (!read && !(confined && oneParagraph(prompt).length <= mostInNotification)) return [choice.show, choice.no];
  return [choice.once, ...(prompt.remember ? [choice.session] : []), choice.no, choice.show];
}

export function answerFor(picked: Choice | undefined): { yes: boolean; remember: boolean } | undefined {
  if (picked === undefined || picked === choice.show) return undefined;
  return { yes: picked !== choice.no, remember: picked === choice.session };
}

function capitalized(text: string): string {
  return text.replace(/^./, (first) => first.toUpperCase());
}

function coverage({ remember }: Prompt): string[] {
  return remember ? [`"${choice.session}" covers ${remember}.`] : [];
}

function oneParagraph(prompt: Prompt): string {
  const consequence = `${[capitalized(prompt.title), ...prompt.details].join("; ")}.`;
  const command = prompt.command.length > 0 ? [`Command: ${prompt.command.join(" ⏎ ")}`] : [];
  return inert([consequence, ...command, `(in ${showPath(prompt.project)}).`, prompt.question, ...coverage(prompt)].join(" "));
}

/** The notification's text, with the consequence first. */
export function summary(prompt: Prompt): string {
  return cut(oneParagraph(prompt), mostInNotification);
}

/** The whole prompt. Its lines are folded here, so that no padding can push a part out of sight. */
export function wholeText(prompt: Prompt): string {
  const fold = (line: string, first: string, rest: string) =>
    (line.match(/.{1,64}/gsu) ?? [""]).map((part, i) => (i === 0 ? first : rest) + part);
  const prose = [
    capitalized(prompt.title),
    ...prompt.details.map((detail) => `- ${detail}`),
    "",
    `Project: ${showPath(prompt.project)}`,
    `Session: ${prompt.session}`,
    ...coverage(prompt),
  ];
  const command = prompt.command.flatMap((line) => fold(line, "│ ", "↪ "));
  return [
    ...prose.flatMap((line) => fold(line, "", "  ")),
    "",
    `The command takes ${count(command.length, "row")}:`,
    ...command,
    "",
    prompt.question,
    "",
  ].join("\n");
}

/** A yes covers every held file, so it is offered only if all of them are listed. */
export function heldQuestion(held: string[], most: number): { question: string; yes: string[] } {
  const files = count(held.length, "held file");
  if (held.length > most) return { question: `${files} are too many to list. Apply them one at a time, or with parcaictl.`, yes: [] };
  return { question: `Apply ${files}? Held files can run code outside the sandbox, or lie outside the project.`, yes: ["Apply Held Files"] };
}

export function closing(prompt: Prompt, closed: PromptClosed): string {
  const answered = closed.by === "caller" || closed.by === "watcher";
  const how = answered ? `Answered elsewhere with ${closed.approved ? "yes" : "no"}` : `Closed by ${closed.by}`;
  return `${how}: ${cut(prompt.title, 300)}`;
}
