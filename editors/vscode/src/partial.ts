// The daemon undoes whole steps. One file is undone by undoing its step and settling the rest again.
import type { Change, Step } from "./messages";
import { holds, key, unitOf } from "./paths";
import { showPath } from "./text";

/** Why no file of this step can be undone alone, if so. */
export function indivisible(step: Step): string | undefined {
  if (step.kind !== "STEP_KIND_APPLY" && step.kind !== "STEP_KIND_DISCARD") return "only an apply or a discard has single files";
  if (step.kind === "STEP_KIND_APPLY" && step.label) return "a command applied it, so an undo does not stage its changes again";
  if (step.paths.length === 0) return "it has too many files to list";
  return undefined;
}

/** The paths to settle again. Throws where that would take more than the step took. */
export function restOf(step: Step, file: Buffer, staged: Change[]): Buffer[] {
  const refuse = (why: string) => new Error(`${showPath(file)} cannot be undone alone: ${why}. Undo the whole step instead.`);
  const why = indivisible(step);
  if (why) throw refuse(why);
  const rest = step.paths.filter((path) => !unitOf(path).equals(file));
  if (rest.length === step.paths.length) throw refuse("it is not part of this step");
  for (const path of rest) {
    if (holds(path, file) || holds(file, path)) throw refuse(`it goes together with ${showPath(path)}`);
    const unit = unitOf(path);
    const newer = staged.find((change) => holds(unit, change.path));
    if (newer) throw refuse(`${showPath(newer.path)} has another staged change, which would be settled too`);
  }
  return rest;
}

/** A change that settling rest would take, and that the step had not. */
export function stranger(rest: Buffer[], staged: Change[]): Change | undefined {
  const known = new Set(rest.map(key));
  return staged.find(
    (change) =>
      !known.has(key(change.path)) &&
      rest.some((path) => holds(path, change.path) || (change.gitFolder.length > 0 && holds(change.gitFolder, path))),
  );
}
