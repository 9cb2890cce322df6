// Apply, discard and undo, with the questions that they need.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { lstat, readlink } from "node:fs/promises";
import type { Daemon } from "./daemon";
import type { Diffs } from "./diffs";
import type { Change, Outcome, Status, Step } from "./messages";
import { restOf, stranger } from "./partial";
import { absolute, distinct, key, unitOf } from "./paths";
import type { Project } from "./projects";
import { compare } from "./rows";
import { count, firstOf, reason, showPath } from "./text";
import { confirm, tell, warn } from "./ui";
import { heldQuestion } from "./wording";

const listed = 15;

/** Paths, of which none means all, and their status. */
interface Chosen {
  paths: Buffer[];
  status: Status;
}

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
    const chosen = await this.asShown(paths, "Apply");
    if (!chosen) return;
    const outdated = await diffs.outdated(this.project, chosen.status.changes);
    if (outdated.length > 0) {
      const question = `${count(outdated.length, "file")} changed after you opened the diff. Apply what is staged now?`;
      if (!(await confirm(question, firstOf(outdated.map(showPath), listed), "Apply"))) return;
    }
    const outcome = await this.applyAsking(chosen);
    if (outcome) report(`Applied ${count(outcome.step?.count ?? 0, "change")}.`, outcome);
  }

  async discard(paths: Buffer[]): Promise<void> {
    const { changes } = this.project.status;
    if (paths.length === 0) {
      const question = `Discard ${count(changes.length, "staged change")} in ${showPath(this.project.root)}?`;
      if (!(await confirm(question, ["Undo stages them again."], "Discard"))) return;
    }
    const chosen = await this.asShown(paths, "Discard");
    if (!chosen) return;
    const outcome = await this.drop(chosen);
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
    if (step.kind === "STEP_KIND_APPLY" && rest.length > 0) {
      // The only question comes first, since a later no would leave the whole step undone.
      const others = firstOf(distinct(rest.map(unitOf)).map(showPath), listed);
      const lines = [`Step ${step.id} is undone, and these are applied again just as they are now, held ones too:`, ...others];
      if (!(await confirm(`Undo ${showPath(file)}?`, lines, "Undo"))) return;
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
    if (step.kind === "STEP_KIND_DISCARD") return this.drop({ paths: rest, status });
    // A command may have written in the meantime. The revision covers the time from here on.
    for (const change of status.changes) {
      if ((await this.stagedVersion(change)) !== applied.get(key(change.path))) {
        throw new Error(`${showPath(change.path)} is not what had been applied.`);
      }
    }
    // The host had exactly these versions a moment ago, so they need no new consent.
    return this.applyWith({ paths: rest, status }, true, true);
  }

  private async stagedVersion({ kind, type, path }: Change): Promise<string> {
    if (kind === "CHANGE_KIND_DELETED") return "absent";
    if (type === "FILE_TYPE_FOLDER") return type;
    return `${type} ${await digest(this.daemon.file(this.project.target, absolute(this.project.root, path), "SIDE_CLONE"))}`;
  }

  /**
   * The chosen paths, or all if there are none, and their status, which is the one on the screen. What
   * happened to other paths does not count. Undefined if the user cancelled.
   */
  private async asShown(paths: Buffer[], verb: "Apply" | "Discard"): Promise<Chosen | undefined> {
    const status = await this.daemon.status(this.project.target, this.inProject(paths));
    const { same, changed } = compare(this.project.status, status, paths);
    if (changed.length === 0) return { paths, status };
    const names = changed.map(showPath);
    if (paths.length > 0 || same.length === 0) {
      throw new Error(`${firstOf(names, 3).join(", ")} changed after the list was shown, so nothing was done. Look again.`);
    }
    // Or a log that never rests would stand in the way for good.
    const question = `${count(changed.length, "file")} changed after the list was shown. ${verb} only the others?`;
    return (await confirm(question, firstOf(names, listed), `${verb} the Others`)) && this.asShown(same, verb);
  }

  /** Undefined if the user cancelled. */
  private async applyAsking(chosen: Chosen): Promise<Outcome | undefined> {
    const { changes } = chosen.status;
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
    return replace === undefined ? undefined : this.applyWith(chosen, includeHeld, replace);
  }

  private applyWith({ paths, status: { revision } }: Chosen, includeHeld: boolean, replace: boolean): Promise<Outcome> {
    const prefer = replace ? "SIDE_CLONE" : "SIDE_UNSPECIFIED";
    return this.daemon.outcomeOf(this.daemon.api.Apply({ target: this.project.target, paths: this.inProject(paths), revision, includeHeld, prefer }));
  }

  private drop({ paths, status: { revision } }: Chosen): Promise<Outcome> {
    return this.daemon.outcomeOf(this.daemon.api.Discard({ target: this.project.target, paths: this.inProject(paths), revision }));
  }

  private reverse(step: Step): Promise<Outcome> {
    return this.daemon.outcomeOf(this.daemon.api.Undo({ target: this.project.target, step: step.id }));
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
