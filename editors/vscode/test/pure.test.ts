import assert from "node:assert/strict";
import { test } from "node:test";
import type { Change, Prompt, Step } from "../src/messages";
import { restOf } from "../src/partial";
import { inert, showPath } from "../src/text";
import { answerFor, choices } from "../src/wording";

const bytes = (text: string) => Buffer.from(text, "latin1");

test("text holds no link or icon, and any path can be shown", () => {
  assert.equal(inert("[x](command:y) $(z)"), "[x]\u200b(command:y) $\u200b(z)");
  assert.equal(showPath(bytes("caf\xe9\n")), "caf\\xe9\\x0a");
});

test("dismissing is no answer, and an unread escalation has no yes", () => {
  assert.equal(answerFor(undefined), undefined);
  assert.deepEqual(choices({ kind: "PROMPT_KIND_ESCALATION" } as Prompt, false), ["Show", "No"]);
});

test("undoing one file never settles a newer change", () => {
  const step = { kind: "STEP_KIND_APPLY", label: "", paths: ["a", ".git/HEAD"].map(bytes) } as Step;
  assert.deepEqual(restOf(step, bytes(".git"), []), [bytes("a")]);
  assert.throws(() => restOf(step, bytes("a"), [{ path: bytes(".git/index") } as Change]), /another staged change/);
});
