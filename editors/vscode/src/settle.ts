// Apply, discard and undo, with the questions that they need.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { lstat, readlink } from "node:fs/promises";
import { outcomeOf, type Daemon } from "./daemon";
import type { Diffs } from "./diffs";
import type { Change, Outcome, Status, Step } from "./messages";
import { restOf, stranger } from "./partial";
import { absolute, key } from "./paths";
import type { Project } from "./projects";
import { count, firstOf, reason, showPath } from "./text";
import { confirm, tell, warn } from "./ui";
import { heldQuestion } from "./wording";

const listed = 15;

async function digest(chunks: AsyncIterable<Buffer> | Buffer[]): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

async function realVersion(file: Buffer): Promise<string> {
  const found = await lstat(file).catch(() => undefined);
  if (!found) return "absent";
  if (found.isSymbolicLink()) return `FILE_TYPE_LINK ${await digest([await readlink(file, "buffer")])}`;
  return found.isFile() ? `FILE_TYPE_FILE ${await digest(createReadStream(file))}` : "FILE_TYPE_FOLDER";
}

export class Settler {
  constructor(
    private readonly daemon: Daemon,
    private readonly project: Project,
  ) {}

  /** Applies paths, or all if there are none, as they were on the screen. */
  async apply(paths: Buffer[], diffs: Diffs): Promise<void> {
    const status = await this.asShown(paths);
    const outdated = await diffs.outdated(this.project, status.changes);
    if (outdated.length > 0) {
      const question = `${count(outdated.length, "file")} changed after you opened the diff. Apply what is staged now?`;
      if (!(await confirm(question, firstOf(outdated.map(showPath), listed), "Apply"))) return;
    }
    const outcome = await this.applyAsking(paths, status);
    if (outcome) report(`Applied ${count(outcome.step?.count ?? 0, "change")}.`, outcome);
  }

  async discard(paths: Buffer[]): Promise<void> {
    const { changes } = this.project.status;
    if (paths.length === 0) {
      const question = `Discard ${count(changes.length, "staged change")} in ${showPath(this.project.root)}?`;
      if (!(await confirm(question, ["Undo stages them again."], "Discard"))) return;
    }
    await this.asShown(paths);
    const outcome = await this.drop(paths);
    report(`Discarded ${count(outcome.step?.count ?? 0, "change")}.`, outcome);
  }

  async undo(step: Step): Promise<void> {
    if (step.kind === "STEP_KIND_CHECKPOINT") {
      const lines = [step.label, "Later work is set aside, as a step of its own."];
      if (!(await confirm(`Return to checkpoint ${step.id}?`, lines, "Return"))) return;
    }
    report(`Undid step ${step.id}.`, await this.reverse(step));
  }

  async undoFile(step: Step, file: Buffer): Promise<void> {
    const { root, target } = this.project;
    const rest = restOf(step, file, (await this.daemon.status(target)).changes);
    const applied = new Map<string, string>();
    if (step.kind === "STEP_KIND_APPLY") {
      for (const path of rest) applied.set(key(path), await realVersion(absolute(root, path)));
    }
    let outcome = await this.reverse(step);
    try {
      // No paths would mean all of them.
      if (rest.length > 0) outcome = await this.settleAgain(step, rest, applied);
    } catch (error) {
      throw new Error(`All of step ${step.id} was undone, and its other files were not settled again: ${reason(error)}`);
    }
    report(`Undid ${showPath(file)}. Its change is staged again.`, outcome);
  }

  private async settleAgain(step: Step, rest: Buffer[], applied: Map<string, string>): Promise<Outcome> {
    const status = await this.daemon.status(this.project.target, this.inProject(rest));
    const extra = stranger(rest, (await this.daemon.status(this.project.target)).changes);
    if (extra) throw new Error(`that would also take ${showPath(extra.path)}.`);
    if (step.kind === "STEP_KIND_DISCARD") return this.drop(rest);
    // A command may have written in the meantime. The revision covers the time from here on.
    for (const change of status.changes) {
      if ((await this.stagedVersion(change)) !== applied.get(key(change.path))) {
        throw new Error(`${showPath(change.path)} is not what had been applied.`);
      }
    }
    const outcome = await this.applyAsking(rest, status);
    if (!outcome) throw new Error("you cancelled.");
    return outcome;
  }

  private async stagedVersion({ kind, type, path }: Change): Promise<string> {
    if (kind === "CHANGE_KIND_DELETED") return "absent";
    if (type === "FILE_TYPE_FOLDER") return type;
    return `${type} ${await digest(this.daemon.file(this.project.target, absolute(this.project.root, path), "SIDE_CLONE"))}`;
  }

  /** A revision is that of given paths. Theirs is what the user saw if the whole is still the same after it was read. */
  private async asShown(paths: Buffer[]): Promise<Status> {
    const { target, status: shown } = this.project;
    const part = await this.daemon.status(target, this.inProject(paths));
    const whole = paths.length > 0 ? await this.daemon.status(target) : part;
    if (whole.revision !== shown.revision) throw new Error("The staged changes are no longer those shown, so nothing was done. Look at them again.");
    return part;
  }

  /** Undefined if the user cancelled. */
  private async applyAsking(paths: Buffer[], { changes, revision }: Status): Promise<Outcome | undefined> {
    const ask = async (lines: string[], { question, yes }: { question: string; yes: string[] }) => {
      if (lines.length === 0) return false;
      // Enter presses the first button, so the safe one comes first.
      const picked = await confirm(question, firstOf(lines, listed), "Leave Staged", ...yes);
      return picked === undefined ? undefined : yes.includes(picked);
    };
    const held = changes.filter((change) => change.held).map((change) => `${showPath(change.path)}: ${change.held}`);
    const includeHeld = await ask(held, heldQuestion(held, listed));
    if (includeHeld === undefined) return undefined;
    const conflicts = changes.filter((change) => change.conflict).map((change) => showPath(change.path));
    const question = `You changed ${count(conflicts.length, "file")} too. Replace your version? Undo brings it back.`;
    const replace = await ask(conflicts, { question, yes: ["Replace Mine"] });
    if (replace === undefined) return undefined;
    const prefer = replace ? "SIDE_CLONE" : "SIDE_UNSPECIFIED";
    return outcomeOf(this.daemon.api.Apply({ target: this.project.target, paths: this.inProject(paths), revision, includeHeld, prefer }), warn);
  }

  private drop(paths: Buffer[]): Promise<Outcome> {
    return outcomeOf(this.daemon.api.Discard({ target: this.project.target, paths: this.inProject(paths) }), warn);
  }

  private reverse(step: Step): Promise<Outcome> {
    return outcomeOf(this.daemon.api.Undo({ target: this.project.target, step: step.id }), warn);
  }

  private inProject(paths: Buffer[]): Buffer[] {
    return paths.map((path) => absolute(this.project.root, path));
  }
}

function report(done: string, { left, leftCount, setAside }: Outcome): void {
  const aside = setAside ? ` What that displaced is kept as step ${setAside.id}.` : "";
  const reasons = left.map(({ path, detail }) => `${showPath(path)} (${detail})`);
  if (leftCount > 0) warn(`${done} Still staged: ${firstOf(reasons, 3, leftCount).join(", ")}.`);
  else tell(done + aside);
}
