// Apply and discard, with the questions that they need.
import type { Daemon } from "./daemon";
import type { Diffs } from "./diffs";
import type { Outcome, Status } from "./messages";
import { absolute } from "./paths";
import type { Project } from "./projects";
import { compare } from "./rows";
import { count, firstOf, showPath } from "./text";
import { confirm, tell, warn } from "./ui";
import { heldQuestion } from "./wording";

const listed = 15;

/** Paths, of which none means all, and their status. */
interface Chosen {
  paths: Buffer[];
  status: Status;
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

  private inProject(paths: Buffer[]): Buffer[] {
    return paths.map((path) => absolute(this.project.root, path));
  }
}

export function report(done: string, { left, leftCount }: Outcome): void {
  const reasons = left.map(({ path, detail }) => `${showPath(path)} (${detail})`);
  if (leftCount > 0) warn(`${done} Still staged: ${firstOf(reasons, 3, leftCount).join(", ")}.`);
  else tell(done);
}
