// What is said about a prompt, and which answers it offers.
import type { Prompt, PromptClosed } from "./messages";
import { count, cut, inert, showPath } from "./text";

export const choice = { once: "Yes, Once", session: "For the Session", always: "Always", no: "No", show: "Show" } as const;
export type Choice = (typeof choice)[keyof typeof choice];

/** The editor cuts a notification at 1,000 characters, its links included, and a low window shows fewer. */
const mostInNotification = 600;

/** The kinds whose command stays in the sandbox. One that is added later must be read, as an escalation must. */
const confinedKinds = ["COMMAND", "HOST", "PUSH", "REMOTE", "PUBLISH", "DELETE"].map((kind) => `PROMPT_KIND_${kind}`);

/** A yes needs no Show only for a confined command, and only if the notification holds all of the prompt. */
export function choices(prompt: Prompt, read: boolean): Choice[] {
  const confined = confinedKinds.includes(prompt.kind);
  if (!read && !(confined && oneParagraph(prompt).length <= mostInNotification)) return [choice.show, choice.no];
  return [choice.once, ...(prompt.remember ? [choice.session] : []), ...(prompt.always ? [choice.always] : []), choice.no, choice.show];
}

export function answerFor(picked: Choice): { yes: boolean; remember: boolean; always: boolean } | undefined {
  if (picked === choice.show) return undefined;
  return { yes: picked !== choice.no, remember: picked === choice.session, always: picked === choice.always };
}

function capitalized(text: string): string {
  return text.replace(/^./, (first) => first.toUpperCase());
}

function coverage({ remember, always }: Prompt): string[] {
  return [...(remember ? [`"${choice.session}" covers ${remember}.`] : []), ...(always ? [`"${choice.always}" will ${always}.`] : [])];
}

function oneParagraph(prompt: Prompt): string {
  const consequence = `${[capitalized(prompt.title), ...prompt.details].join("; ")}.`;
  const command = prompt.command.length > 0 ? [`Command: ${prompt.command.join(" ⏎ ")}`] : [];
  return inert([consequence, ...command, `(in ${showPath(prompt.project)}).`, prompt.question, ...coverage(prompt)].join(" "));
}

/** The notification's text, with the consequence first. */
export function summary(prompt: Prompt): string {
  const text = oneParagraph(prompt);
  // The editor counts in UTF-16, where a character may take two places.
  return text.length > mostInNotification ? `${text.slice(0, mostInNotification).replace(/\p{Cs}$/u, "")}…` : text;
}

/** The summary, and a link for each choice. The id closes any bracket that the command left open, which would make it part of a link. */
export function notification(prompt: Prompt, offered: { label: Choice; key: number }[]): string {
  const links = offered.map(({ label, key }) => `[${label}](command:parcai.answer?${key})`);
  return `${summary(prompt)} [${prompt.id}] ${links.join(" · ")}`;
}

/** A prompt's row in the list of those that wait. */
export function listed(prompt: Prompt): { label: string; description: string; detail: string } {
  return { label: inert(capitalized(prompt.title)), description: inert(showPath(prompt.project)), detail: inert(prompt.command.join(" ⏎ ")) };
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
  const how = answered ? `Answered elsewhere with ${closed.approved ? "yes" : "no"}` : closed.by === "timeout" ? "Lapsed, which means no" : `Closed by ${closed.by}`;
  return `${how}: ${cut(prompt.title, 300)}`;
}
