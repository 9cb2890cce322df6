// What is said about a prompt, and which answers it offers.
import type { Prompt, PromptClosed } from "./messages";
import { count, inert, showPath } from "./text";

export const choice = { once: "Yes, Once", session: "For the Session", no: "No", show: "Show" } as const;
export type Choice = (typeof choice)[keyof typeof choice];

/** Only a confined command or a host can be approved unread: not an escalation, nor a kind that is new to us. */
export function choices(prompt: Prompt, read: boolean): Choice[] {
  if (!read && prompt.kind !== "PROMPT_KIND_COMMAND" && prompt.kind !== "PROMPT_KIND_HOST") return [choice.show, choice.no];
  return [choice.once, ...(prompt.remember ? [choice.session] : []), choice.no, choice.show];
}

export function answerFor(picked: Choice | undefined): { yes: boolean; remember: boolean } | undefined {
  if (picked === undefined || picked === choice.show) return undefined;
  return { yes: picked !== choice.no, remember: picked === choice.session };
}

function cut(text: string, most: number): string {
  const chars = Array.from(text);
  return chars.length > most ? `${chars.slice(0, most).join("")}…` : text;
}

/** The consequence comes first. The parts are cut so that all fit in a notification's 1,000 characters. */
export function summary(prompt: Prompt): string {
  const title = cut(prompt.title, 300).replace(/^./, (first) => first.toUpperCase());
  const command = prompt.command.length > 0 ? ` Command: ${cut(prompt.command.join(" ⏎ "), 120)}` : "";
  return inert(`${title}. ${prompt.question}${command} (in ${cut(showPath(prompt.project), 100)})`);
}

/** The whole prompt. Its lines are folded here, so that no padding can push a part out of sight. */
export function wholeText(prompt: Prompt): string {
  const fold = (line: string, first: string, rest: string) =>
    (line.match(/.{1,80}/gsu) ?? [""]).map((part, i) => (i === 0 ? first : rest) + part);
  const prose = [
    prompt.title,
    ...prompt.details.map((detail) => `- ${detail}`),
    "",
    `Project: ${showPath(prompt.project)}`,
    `Session: ${prompt.session}`,
    ...(prompt.remember ? [`"${choice.session}" covers ${prompt.remember}.`] : []),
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

export function closing(prompt: Prompt, closed: PromptClosed): string {
  const answered = closed.by === "caller" || closed.by === "watcher";
  const how = answered ? `Answered elsewhere with ${closed.approved ? "yes" : "no"}` : `Closed by ${closed.by}`;
  return `${how}: ${cut(prompt.title, 300)}`;
}
