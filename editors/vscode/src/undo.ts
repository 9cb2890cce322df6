// Undo and redo, with the questions that they need.
import { Refusal, type Daemon } from "./daemon";
import type { UndoRequest } from "./generated/parcai/v1/UndoRequest";
import type { Step } from "./messages";
import { absolute } from "./paths";
import type { Project } from "./projects";
import { causeOf, kindOf, lastStep, lastTurn, lastUndo } from "./steps";
import { count, firstOf, showPath } from "./text";
import { confirm, tell } from "./ui";

const listed = 15;

/** Every request names its step, or checks its turn, so that a step made during a question is never the one reversed. */
export class Undoer {
  constructor(
    private readonly daemon: Daemon,
    private readonly project: Project,
  ) {}

  async step(step: Step): Promise<void> {
    if (step.kind === "STEP_KIND_CHECKPOINT") {
      const lines = [step.label, "Later work is undone, and Redo brings it back."];
      if (!(await confirm(`Return to checkpoint ${step.id}?`, lines, "Return"))) return;
    }
    if (kindOf(step) === "undo") return this.redo(step.id);
    await this.reverse({ step: step.id }, `Undid step ${step.id}: ${causeOf(step)}`);
  }

  file(step: Step, path: Buffer): Promise<void> {
    return this.reverse({ step: step.id, paths: [absolute(this.project.root, path)] }, `Undid ${showPath(path)} of step ${step.id}.`);
  }

  redo(undo: number): Promise<void> {
    return this.reverse({ step: undo }, `Brought back what step ${undo} had undone.`);
  }

  async last(): Promise<void> {
    const step = lastStep(await this.standing());
    if (step) await this.step(step);
    else tell("Nothing to undo.");
  }

  async redoLast(): Promise<void> {
    const undo = lastUndo(await this.standing());
    if (undo) await this.redo(undo.id);
    else tell("Nothing to redo.");
  }

  async turn(): Promise<void> {
    const steps = lastTurn(await this.standing());
    if (steps.length === 0) {
      tell("No turn of an agent is left to undo.");
      return;
    }
    const lines = steps.map((step) => `${step.id}: ${causeOf(step)}`);
    if (!(await confirm(`Undo the agent's last turn, of ${count(steps.length, "step")}?`, firstOf(lines, listed), "Undo"))) return;
    await this.reverse({ turn: true }, `Undid the turn's ${count(steps.length, "step")}.`, async () => {
      if (lastTurn(await this.standing())[0]?.id !== steps[0]?.id) throw new Error("The agent has gone on, so nothing was undone. Look again.");
    });
  }

  private standing(): Promise<Step[]> {
    return this.daemon.standingSteps(this.project.target);
  }

  private async reverse(request: UndoRequest, done: string, check?: () => Promise<void>): Promise<void> {
    const attempt = async (force: boolean) => {
      await check?.();
      const { step } = await this.daemon.outcomeOf(this.daemon.api.Undo({ ...request, target: this.project.target, force }));
      tell(step ? done : "Nothing to undo.");
    };
    try {
      await attempt(false);
    } catch (error) {
      if (!(error instanceof Refusal && error.yieldsToForce)) throw error;
      const lines = [`${error.problem}.`, "", "Force goes ahead over later changes, which Redo brings back, and without the files that are not kept."];
      // Enter presses the first button, so the safe one comes first.
      if ((await confirm("Force the undo?", lines, "Leave It", "Force")) === "Force") await attempt(true);
    }
  }
}
