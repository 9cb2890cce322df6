// What is said about steps, and which of them an action reverses.
import type { Step } from "./messages";
import { count } from "./text";

export function kindOf({ kind }: Step): string {
  if (kind === "STEP_KIND_SET_ASIDE") return "undo";
  return typeof kind === "string" ? kind.replace("STEP_KIND_", "").toLowerCase() : "step";
}

/** The command behind a step, or what else it was. */
export function causeOf(step: Step): string {
  const kind = kindOf(step);
  if (step.reverses.length > 0) {
    const [oldest, newest] = [step.reverses.at(-1), step.reverses[0]];
    const steps = oldest === newest ? `${newest}` : `${count(step.reverses.length, "step")}, ${oldest} to ${newest}`;
    return `${kind === "redo" ? "redo, reversing" : "undo of"} ${step.partial ? "part of " : ""}${steps}`;
  }
  if (["command", "overlap", "background", "edit"].includes(kind)) return step.label || kind;
  return [kind, step.label].filter(Boolean).join(": ");
}

/** For each step that is undone now, the step whose reversal brings it back. Steps are newest first. */
export function undoneIn(steps: Step[]): Map<number, number> {
  // An undo may be redone, that redo undone, and so on. Each step has the last of its chain, and whether it is an odd one.
  const chains = new Map<number, { last: number; undone: boolean }>();
  for (const { id, undoneBy } of steps) {
    const next = chains.get(undoneBy) ?? { last: undoneBy, undone: false };
    chains.set(id, undoneBy === 0 ? { last: id, undone: false } : { last: next.last, undone: !next.undone });
  }
  return new Map([...chains].flatMap(([id, { last, undone }]) => (undone ? [[id, last]] : [])));
}

/** The words beside a step's cause, the gravest first. */
export function summaryOf(step: Step, undone: boolean, now: Date): string {
  const time = new Date(step.unixMs);
  const today = time.toDateString() === now.toDateString();
  return [
    undone && "undone",
    !undone && step.dropped && "cannot be fully undone",
    step.ongoing && "ongoing",
    step.linesAdded || step.linesRemoved ? `+${step.linesAdded ?? 0} −${step.linesRemoved ?? 0}` : count(step.count, "file"),
    time.toLocaleString(undefined, { timeStyle: "short", dateStyle: today ? undefined : "short" }),
  ]
    .filter(Boolean)
    .join(" · ");
}

function undoable(step: Step): boolean {
  return step.undoneBy === 0 && !step.ongoing && kindOf(step) !== "undo";
}

export function lastStep(steps: Step[]): Step | undefined {
  return steps.find(undoable);
}

export function lastUndo(steps: Step[]): Step | undefined {
  return steps.find((step) => step.undoneBy === 0 && kindOf(step) === "undo");
}

/** What an agent did after the user's newest message, as the daemon chooses it. */
export function lastTurn(steps: Step[]): Step[] {
  const inTurns = steps.filter((step) => undoable(step) && step.turn !== "");
  return inTurns.filter(({ turn }) => turn === inTurns[0]?.turn);
}
