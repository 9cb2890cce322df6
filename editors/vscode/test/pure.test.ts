import assert from "node:assert/strict";
import { test } from "node:test";
import type { Change, Prompt } from "../src/messages";
import { compare, marksOf, reviewOf, split, topsOf, withRenames } from "../src/rows";
import { inert, showPath } from "../src/text";
import { answerFor, choices, heldQuestion, listed, notification, summary } from "../src/wording";

const bytes = (text: string) => Buffer.from(text, "latin1");

test("text holds no link or icon, and any path can be shown", () => {
  assert.equal(inert("[x](command:y) $(z)"), "[x]\u200b(command:y) $\u200b(z)");
  assert.equal(showPath(bytes("caf\xe9\n")), "caf\\xe9\\x0a");
});

test("Show is no answer, and an unread escalation has no yes", () => {
  assert.equal(answerFor("Show"), undefined);
  assert.deepEqual(choices({ kind: "PROMPT_KIND_ESCALATION" } as Prompt, false), ["Show", "No"]);
});

test("only the chosen paths count as changed, and a git folder is one of them", () => {
  const listing = (revisions: Record<string, string>) => ({
    gitFolders: [],
    changes: Object.entries(revisions).map(
      ([path, revision]) => ({ path: bytes(path), revision, gitFolder: bytes(path.startsWith(".git/") ? ".git" : "") }) as Change,
    ),
  });
  const shown = listing({ a: "1", log: "2", ".git/HEAD": "3" });
  const changed = (now: Record<string, string>, ...paths: string[]) => compare(shown, listing(now), paths.map(bytes)).changed.map(String);
  assert.deepEqual(changed({ a: "1" }, "a"), []);
  assert.deepEqual(changed({ a: "9" }, "a"), ["a"]);
  assert.deepEqual(changed({}, "a"), ["a"]);
  assert.deepEqual(changed({ ".git/HEAD": "3", ".git/index": "4" }, ".git"), [".git"]);
  assert.deepEqual(changed({ a: "1", log: "9", ".git/HEAD": "3", new: "5" }), ["log", "new"]);
});

test("a yes is offered unread only beside all of the prompt", () => {
  const parts = { title: "this deletes a", details: ["a is not in git"], question: "Run it?", command: ["rm a"], remember: "this exact command" };
  const prompt = { kind: "PROMPT_KIND_COMMAND", project: bytes("/p"), ...parts } as Prompt;
  assert.equal(summary(prompt), 'This deletes a; a is not in git. Command: rm a (in /p). Run it? "For the Session" covers this exact command.');
  assert.deepEqual(choices(prompt, false), ["Yes, Once", "For the Session", "No", "Show"]);
  const padding = "x".repeat(600);
  for (const long of [{ title: padding }, { details: [padding] }, { command: [padding] }]) {
    assert.deepEqual(choices({ ...prompt, ...long }, false), ["Show", "No"]);
    assert.equal(choices({ ...prompt, ...long }, true)[0], "Yes, Once");
  }
});

test("each kind offers what the daemon does, and no link is cut off or takes in the command", () => {
  const parts = { id: "abc123", title: "it connects", question: "Let it?", command: ["curl [a", "b"], details: ["to x"], remember: "this" };
  const prompt = { kind: "PROMPT_KIND_HOST", project: bytes("/p"), always: "add x", ...parts } as Prompt;
  assert.deepEqual(choices(prompt, false), ["Yes, Once", "For the Session", "Always", "No", "Show"]);
  assert.deepEqual(answerFor("Always"), { yes: true, remember: false, always: true });
  assert.equal(listed(prompt).detail, "curl [a ⏎ b");
  for (const kind of ["PROMPT_KIND_PUSH", "PROMPT_KIND_REMOTE", "PROMPT_KIND_PUBLISH", "PROMPT_KIND_DELETE"] as const) {
    assert.deepEqual(choices({ ...prompt, kind, always: "" }, false), ["Yes, Once", "For the Session", "No", "Show"]);
  }
  const offered = choices(prompt, true).map((label) => ({ label, key: 2 ** 40 }));
  assert.match(notification(prompt, offered), /"Always" will add x\. \[abc123\] \[Yes, Once\]\(command:/);
  assert.ok(notification({ ...prompt, title: "😀".repeat(900) }, offered).length <= 1000);
});

test("no yes covers a held file that is not listed", () => {
  assert.deepEqual(heldQuestion(["a", "b"], 2).yes, ["Apply Held Files"]);
  assert.deepEqual(heldQuestion(["a", "b", "c"], 2).yes, []);
});

const none = bytes("");
const change = (path: string, more: Partial<Change> = {}) =>
  ({ path: bytes(path), kind: "CHANGE_KIND_MODIFIED", gitFolder: none, foldedInto: none, ignoresItself: false, renamedFrom: none, renamedTo: none, ...more }) as Change;

test("a rename is one row that settles both paths, and what git ignores is apart", () => {
  const changes = [
    change("a/old", { renamedTo: bytes("b/new"), similarity: 100 }),
    change("b/new", { renamedFrom: bytes("a/old"), similarity: 100 }),
    change("run", { slight: "SLIGHT_MODE" }),
    change("text", { merged: true }),
    change("dist/x", { foldedInto: bytes("dist/") }),
    change(".venv/x", { foldedInto: bytes(".venv/"), ignoresItself: true }),
  ];
  const listing = { changes, gitFolders: [] };
  const { shown, ignored } = reviewOf(listing);
  assert.deepEqual(shown.map((row) => marksOf(row).join(", ")), ["renamed, was a/old", "modified, mode only", "modified, merged with your edit"]);
  assert.deepEqual(topsOf(ignored), [".venv/ (new, ignores itself)", "dist/"]);
  assert.deepEqual(withRenames(listing, bytes("a")).map(String), ["a", "b/new"]);
  assert.deepEqual(withRenames(listing, bytes("b/new")).map(String), ["b/new", "a/old"]);
});

test("a folder that holds only another joins it", () => {
  const { shown } = reviewOf({ changes: ["../out/x", "a/b/c/x", "a/b/y", "d/x", "top"].map((path) => change(path)), gitFolders: [] });
  const { folders, files } = split(shown, 0);
  assert.deepEqual(folders.map(({ path, rows }) => [String(path), rows.length]), [["a/b", 2], ["d", 1]]);
  assert.deepEqual(files.map(({ path }) => String(path)), ["../out/x", "top"]);
});
