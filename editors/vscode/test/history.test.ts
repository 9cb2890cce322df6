import assert from "node:assert/strict";
import { test } from "node:test";
import { Refusal } from "../src/daemon";
import { History, pageSize } from "../src/history";
import type { Step } from "../src/messages";
import { below } from "../src/paths";
import { causeOf, lastStep, lastTurn, lastUndo, summaryOf, undoneIn } from "../src/steps";

const step = (id: number, more: Partial<Step> = {}) =>
  ({ id, kind: "STEP_KIND_COMMAND", label: "", turn: "", undoneBy: 0, reverses: [], count: 1, unixMs: 0, ...more }) as Step;
const undo = (id: number, reverses: number[], more: Partial<Step> = {}) => step(id, { kind: "STEP_KIND_UNDO", reverses, ...more });

test("a step names its cause", () => {
  const steps = [
    step(1, { label: "make" }),
    step(2, { kind: "STEP_KIND_APPLY" }),
    step(3, { kind: "STEP_KIND_BACKGROUND", label: "a background job" }),
    undo(4, [1], { partial: true }),
    undo(5, [3, 2, 1], { kind: "STEP_KIND_SET_ASIDE" }),
  ];
  assert.deepEqual(steps.map(causeOf), ["make", "apply", "a background job", "undo of part of 1", "undo of 3 steps, 1 to 3"]);
});

test("a step shows its lines, and whether it is undone or cannot be", () => {
  assert.match(summaryOf(step(1, { linesAdded: 3, linesRemoved: 0 }), true, new Date()), /^undone · \+3 −0 · .*70/);
  assert.match(summaryOf(step(1, { dropped: true, count: 2 }), false, new Date(0)), /^cannot be fully undone · 2 files · \d+:\d+[^/]*$/);
});

test("a step that was redone is not undone, and Redo takes the last undo of a chain", () => {
  const redone = [step(3, { kind: "STEP_KIND_REDO" }), undo(2, [1], { undoneBy: 3 }), step(1, { undoneBy: 2 })];
  assert.deepEqual([...undoneIn(redone).keys()], [2]);
  const again = [undo(4, [3]), step(3, { kind: "STEP_KIND_REDO", undoneBy: 4 }), ...redone.slice(1)];
  assert.deepEqual(Object.fromEntries(undoneIn(again)), { 3: 4, 1: 4 });
});

test("undo passes over undos and ongoing work, and a turn leaves the user's steps out", () => {
  const steps = [step(7, { ongoing: true }), undo(6, [5], { turn: "b" }), step(5, { turn: "b", undoneBy: 6 }), step(4, { turn: "b" }), step(3), step(2, { turn: "b" }), step(1, { turn: "a" })];
  assert.deepEqual([lastStep(steps)?.id, lastUndo(steps)?.id, lastTurn(steps).map(({ id }) => id)], [4, 6, [4, 2]]);
  assert.deepEqual(lastTurn([step(1)]), []);
});

test("a file's name cannot bring up the offer to force", () => {
  assert.equal(new Refusal("later steps have changed a", "`parcaictl undo --force` goes ahead").yieldsToForce, true);
  assert.equal(new Refusal("a process has undo --force open", "stop that").yieldsToForce, false);
});

test("a file belongs only to a folder that holds it", () => {
  assert.deepEqual(["/p/a/b", "/p2/a", "/p"].map((file) => below(Buffer.from("/p"), Buffer.from(file))?.toString()), ["a/b", undefined, undefined]);
});

test("of 10,000 steps one page is fetched, and again only after a new step", async () => {
  const all = Array.from({ length: 10_000 }, (_, i) => step(10_000 - i));
  let asked: string[] = [];
  const daemon = {
    history: (_: unknown, paths: Buffer[], limit: number) => {
      asked.push([limit, ...paths].join(" "));
      return Promise.resolve(all.slice(0, limit));
    },
  };
  const history = new History();
  const root = Buffer.from("/p");
  const list = async () => {
    asked = [];
    const { steps, more } = await history.list(daemon, root, {});
    return [steps[0]?.id, steps.length, more, ...asked];
  };
  assert.deepEqual(await list(), [10_000, pageSize, true, "1", "51"]);
  assert.deepEqual(await list(), [10_000, pageSize, true, "1"]);
  all.unshift(step(10_001));
  assert.deepEqual(await list(), [10_001, pageSize, true, "1", "51"]);
  history.extend();
  assert.deepEqual(await list(), [10_001, 2 * pageSize, true, "1", "101"]);
  history.restrict({ root, path: Buffer.from("a") });
  assert.deepEqual(await list(), [10_001, pageSize, true, "1", "51 /p/a"]);
});
