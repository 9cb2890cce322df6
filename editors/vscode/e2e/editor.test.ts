import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Locator } from "playwright-core";
import { Stage, until } from "./stage";

const before = "[shop]\nname = Corner Shop\ncurrency = EUR\ntax = 19\n";
const after = before.replace("19", "21");

test("the packaged extension, in code-server, against a real daemon", async (t) => {
  const stage = new Stage();
  t.after(() => stage.close());
  const inShop = (name: string) => join(stage.shop, name);
  const content = (name: string) => readFileSync(inShop(name), "utf8");
  const parcaictl = (...args: string[]) => stage.run("parcaictl", args);
  const sandboxed = (script: string) => parcaictl("exec", "-c", script);
  stage.write(inShop("shop.ini"), before);
  stage.write(inShop("notes.txt"), "old\n");
  stage.write(inShop("a.txt"), "first\n");
  stage.write(join(stage.blog, "post.txt"), "post\n");
  const page = await stage.open();

  const bar = page.locator('.statusbar-item[id="parcai.parcai.status"]');
  const barSays = (text: string) => bar.filter({ hasText: new RegExp(`parcai: ${text}\\s*$`) }).waitFor();
  const toast = (text: string | RegExp) => page.locator(".notification-toast", { hasText: text }).first();
  const dialog = page.locator(".monaco-dialog-box");
  const press = (within: Locator, name: string) => within.getByRole("button", { name, exact: true }).click();
  const link = (text: string, name: string) => page.locator(".notification-toast", { hasText: text }).locator("a", { hasText: new RegExp(`^${name}$`) });
  const row = (view: string, name: string | RegExp) =>
    page.locator(".pane", { hasText: view }).getByRole("treeitem").filter({ hasText: name }).first();
  const staged = (name: string | RegExp) => row("Staged Changes", name);
  const listed = (name: string | RegExp) => row("History", name);
  // The view follows the status bar, and a row's buttons act on what that row showed.
  const stagedAre = async (files: number) => {
    await barSays(`${files} staged`);
    const rows = page.locator(".pane", { hasText: "Staged Changes" }).locator('[role="treeitem"][aria-level="2"]');
    await until(`${files} rows`, async () => (await rows.count()) === files);
  };
  const onScreen = (where: string, text: RegExp) => page.locator(where, { hasText: text }).first().waitFor();
  const shoot = (name: string) => page.screenshot({ path: `out/screenshots/${name}.png` });
  const act = async (item: Locator, name: string) => {
    await item.hover();
    await press(item, name);
  };
  const pick = async (label: string) => page.locator(".quick-input-list .label-name").getByText(label, { exact: true }).first().click();
  const palette = async (command: string) => {
    await page.keyboard.press("F1");
    await page.locator(".quick-input-box input").fill(`>${command}`);
    await pick(command);
  };
  const clear = () => palette("Notifications: Clear All Notifications");
  const forShop = async (command: string) => {
    await palette(`parcai: ${command}`);
    await pick(stage.shop);
  };
  const undoLast = () => forShop("Undo Last Step");

  // Each step builds on the last, so the first failure ends the run.
  let broken = false;
  const step = (name: string, body: () => Promise<void>) =>
    t.test(name, { skip: broken && "an earlier step failed" }, async () => {
      try {
        await body();
        await clear();
        // The editor pops up at most three notifications in 0.8 seconds.
        await sleep(1000);
      } catch (error) {
        broken = true;
        await shoot("failure");
        await palette("Notifications: Show Notifications").catch(() => undefined);
        t.diagnostic(`on the screen: ${await page.locator("body").innerText()}`);
        throw error;
      }
    });

  await step("starts the daemon only when asked", async () => {
    await barSays("not connected");
    assert.equal(existsSync(join(stage.home, ".parcai")), false);
    await bar.click();
    await barSays("0 staged");
    await bar.click();
  });

  await step("lists changes, and opens a diff", async () => {
    await sandboxed("sed -i s/19/21/ shop.ini; echo new > notes.txt; echo 'export A=1' > .envrc; echo hi > hello.txt");
    stage.write(inShop("notes.txt"), "mine\n");
    await stage.run("parcaictl", ["exec", "-c", "echo bytes > $'caf\\xe9.txt'"], stage.blog);
    await stagedAre(5);
    await staged(/\.envrc.*held/).waitFor();
    await staged(/notes\.txt.*conflict/).waitFor();
    await staged("caf\\xe9.txt").click();
    await onScreen(".editor.modified", /bytes/);
    await staged("shop.ini").click();
    await onScreen(".editor.modified", /tax\s=\s21/);
    await onScreen(".monaco-diff-editor", /tax\s=\s19/);
  });

  await step("hiding a prompt answers nothing, and Cancel refuses", async () => {
    const command = stage.start("parcaictl", ["exec", "-c", 'rm -rf "$PWD/$BUILD"']);
    await toast("BUILD").waitFor();
    await barSays("5 staged, 1 prompt");
    await shoot("review");
    const bell = page.locator('.statusbar-item[id="status.notifications"]');
    await bell.click();
    await toast("BUILD").waitFor({ state: "hidden" });
    await bell.click();
    await bar.click();
    assert.equal(command.child.exitCode, null);
    await press(toast("BUILD"), "Cancel");
    assert.equal(await command.done, 126);
  });

  await step("a command's text is no link, and yes runs it", async () => {
    const command = stage.start("parcaictl", ["exec", "-c", `: '[x](command:parcai.applyAll)'; rm -rf "$OUT${stage.root}/decoy"*; echo ran`]);
    await toast("command:parcai.applyAll").waitFor();
    assert.deepEqual(await toast("OUT").locator(".notification-list-item-message a").allInnerTexts(), ["Yes, Once", "For the Session", "No", "Show"]);
    await link("OUT", "Yes, Once").click();
    assert.equal(await command.done, 0);
    assert.match(command.output(), /ran/);
  });

  await step("applies one file, and undoes it", async () => {
    await act(staged("shop.ini"), "Apply");
    await stagedAre(4);
    assert.equal(content("shop.ini"), after);
    assert.equal(existsSync(inShop("hello.txt")), false);
    await undoLast();
    await stagedAre(5);
    assert.equal(content("shop.ini"), before);
  });

  await step("held files and conflicts need a yes", async () => {
    await act(staged(/^shop\//), "Apply");
    await onScreen(".monaco-dialog-box", /\.envrc/);
    await shoot("held");
    await press(dialog, "Leave Staged");
    await onScreen(".monaco-dialog-box", /notes\.txt/);
    await press(dialog, "Leave Staged");
    await stagedAre(3);
    assert.deepEqual([content("shop.ini"), content("notes.txt"), existsSync(inShop(".envrc"))], [after, "mine\n", false]);
    await act(staged(".envrc"), "Apply");
    await press(dialog, "Apply Held Files");
    await stagedAre(2);
    await act(staged("notes.txt"), "Apply");
    await press(dialog, "Replace Mine");
    await stagedAre(1);
    assert.deepEqual([content("notes.txt"), content(".envrc")], ["new\n", "export A=1\n"]);
  });

  await step("undoes one file of an apply", async () => {
    await listed(/apply.*\+2 −1/).click();
    await act(listed(/^hello\.txt/), "Undo This File");
    await toast("Undid hello.txt").waitFor();
    await stagedAre(2);
    assert.deepEqual([content("shop.ini"), existsSync(inShop("hello.txt"))], [after, false]);
    await act(staged("caf\\xe9.txt"), "Discard");
    await stagedAre(1);
  });

  await step("undoes one file of a discard", async () => {
    await sandboxed("echo bye > bye.txt");
    await stagedAre(2);
    await palette("parcai: Discard All");
    await press(dialog, "Discard");
    await stagedAre(0);
    await listed(/discard.*\+0 −2/).click();
    await act(listed(/^bye\.txt/), "Undo This File");
    await toast("Undid bye.txt").waitFor();
    assert.doesNotMatch(await parcaictl("status"), /hello/);
    await stagedAre(1);
  });

  await step("asks about a file that changed after its diff was opened", async () => {
    await staged("bye.txt").click();
    await onScreen(".editor.modified", /bye/);
    await sandboxed("echo later >> bye.txt; touch more.txt");
    await stagedAre(2);
    await onScreen(".editor.modified", /later/);
    await act(staged("bye.txt"), "Apply");
    await onScreen(".monaco-dialog-box", /changed after you opened/);
    await press(dialog, "Cancel");
    assert.equal(existsSync(inShop("bye.txt")), false);
  });

  await step("shows an escalation whole before it offers a yes", async () => {
    const command = stage.start("parcaictl", ["exec", "--escalate", "-c", `echo first${" ".repeat(200)}; echo last`]);
    await link("echo first", "Show").waitFor();
    assert.equal(await link("echo first", ".*(Yes|Session).*").count(), 0);
    await link("echo first", "Show").click();
    await onScreen(".view-lines", /echo\slast/);
    await toast("Yes, Once").waitFor();
    await shoot("escalation");
    await link("echo first", "Yes, Once").click();
    assert.equal(await command.done, 0);
    await page.locator(".tab", { hasText: /Prompt \w+\.txt/ }).waitFor({ state: "detached" });
  });

  await step("lists prompts with their commands, and closes those that were answered elsewhere", async () => {
    const commands = ["one", "two"].map((word) => stage.start("parcaictl", ["exec", "--escalate", "--", "echo", word]));
    await barSays("2 staged, 2 prompts");
    await link("echo", "Show").first().waitFor();
    await bar.click();
    await onScreen(".quick-input-list", /echo one/);
    await onScreen(".quick-input-list", /echo two/);
    for (const [, id] of (await parcaictl("watch", "--once", "--json")).matchAll(/"id":\s*"(\w+)"/g)) await parcaictl("deny", id ?? "");
    await toast("Answered elsewhere with no").waitFor();
    await page.locator(".quick-input-widget").waitFor({ state: "hidden" });
    for (const text of ["echo one", "echo two"]) await link(text, "Show").waitFor({ state: "detached" });
    for (const command of commands) assert.equal(await command.done, 126);
  });

  await step("a prompt outlasts a reload of the window, and Always writes the user's file", async () => {
    const config = join(stage.home, ".parcai", "config.json");
    const server = createServer((_, response) => response.end("hello")).listen(0, "127.0.0.1").unref();
    await once(server, "listening");
    const address = `api.test:${(server.address() as AddressInfo).port}`;
    await stage.run("sh", ["-c", 'echo "$1" > "$0"', config, '{"network": {"ask": true, "hosts": {"api.test": "127.0.0.1"}}}']);
    const command = stage.start("parcaictl", ["exec", "--", "curl", "-sS", `http://${address}/`]);
    await link(address, "Always").waitFor();
    await shoot("host");
    await Promise.all([page.waitForEvent("load"), palette("Developer: Reload Window")]);
    await link(address, "Always").click();
    assert.equal(await command.done, 0);
    assert.ok(readFileSync(config, "utf8").includes(`"${address}"`));
    rmSync(config);
    server.close();
  });

  await step("the terminal is sandboxed, in the folder that was chosen", async () => {
    await palette("parcai: Open Sandboxed Terminal");
    await pick("blog");
    await onScreen(".xterm-rows", /\$/);
    await page.locator(".xterm-screen").last().click();
    await page.keyboard.type("echo typed > typed.txt\n");
    await staged("typed.txt").waitFor();
    assert.match(await stage.run("parcaictl", ["status"], stage.blog), /typed\.txt/);
    assert.equal(existsSync(join(stage.blog, "typed.txt")), false);
    await shoot("terminal");
  });

  await step("the terminal profile is sandboxed too", async () => {
    await palette("Terminal: Kill All Terminals");
    await page.locator(".xterm-screen").waitFor({ state: "detached" });
    const offered = (name: string) => page.locator(".quick-input-list .monaco-list-row", { hasText: name }).first();
    // code-server lists its profiles before extensions load, and again when a default is chosen.
    await until("the profile", async () => {
      await palette("Terminal: Select Default Profile");
      await offered("bash").waitFor();
      const found = await offered("parcai sandbox").isVisible();
      await offered(found ? "parcai sandbox" : "bash").click();
      await sleep(3000);
      return found;
    });
    // An empty panel opens the default profile.
    await palette("View: Toggle Terminal");
    await onScreen(".xterm-rows", /\[parcai\] /);
  });

  await step("leaves a stopped daemon stopped, and reconnects to the next", async () => {
    await parcaictl("daemon", "stop");
    await barSays("not connected");
    await sleep(6000);
    assert.equal(await stage.start("parcaictl", ["daemon", "status"]).done, 1);
    await parcaictl("daemon", "start");
    await stagedAre(3);
    await sandboxed("echo again > again.txt");
    await until("the new change", () => staged("again.txt").isVisible());
  });

  const editorShows = (text: RegExp) => onScreen(".editor-instance .view-lines", text);

  await step("an open file follows an apply and its undo", async () => {
    await parcaictl("discard");
    await stage.run("parcaictl", ["discard"], stage.blog);
    await palette("View: Close All Editors");
    await page.keyboard.press("F1");
    await page.locator(".quick-input-box input").fill(inShop("a.txt"));
    await pick("a.txt");
    await editorShows(/first/);
    const typeAndSave = async (text: string) => {
      await page.locator(".editor-instance .view-lines").click();
      await page.keyboard.press("Control+End");
      await page.keyboard.type(text);
      await page.keyboard.press("Control+s");
      await until("the save", () => content("a.txt").includes(text));
    };
    await sandboxed("echo other > a.txt");
    await stagedAre(1);
    await act(staged("a.txt"), "Apply");
    await editorShows(/other/);
    await stagedAre(0);
    await undoLast();
    await editorShows(/first/);
    await typeAndSave("mine");
    assert.equal(content("a.txt"), "first\nmine");
    // The editor remembers only the newest modification time that it saw, and the staged version is now the older one.
    await act(staged(/a\.txt.*conflict/), "Apply");
    await press(dialog, "Replace Mine");
    await editorShows(/other/);
    await stagedAre(0);
    await undoLast();
    await editorShows(/mine/);
    await typeAndSave(", typed");
    assert.equal(content("a.txt"), "first\nmine, typed");
    await parcaictl("discard");
    await stagedAre(0);
  });

  await step("a log that keeps growing stands in the way of no other file", async () => {
    await sandboxed("echo second > a.txt; echo b > b.txt; echo c > c.txt; touch dev.log");
    await sandboxed("(until test -e /tmp/stop; do echo line >> dev.log; sleep 0.01; done; touch /tmp/stopped) >/dev/null 2>&1 &");
    await stagedAre(4);
    await act(staged("a.txt"), "Apply");
    await editorShows(/second/);
    await stagedAre(3);
    await act(staged("b.txt"), "Discard");
    await stagedAre(2);
    await palette("parcai: Apply All");
    await onScreen(".monaco-dialog-box", /changed after the list was shown.*dev\.log/s);
    await shoot("growing");
    await press(dialog, "Apply the Others");
    await stagedAre(1);
    assert.deepEqual([content("c.txt"), existsSync(inShop("b.txt")), existsSync(inShop("dev.log"))], ["c\n", false, false]);
  });

  await step("a file that changed after it was shown is neither applied nor discarded", async () => {
    for (const button of ["Apply", "Discard"]) {
      await act(staged("dev.log"), button);
      await toast("dev.log changed after the list was shown").waitFor();
      await clear();
    }
    assert.equal(existsSync(inShop("dev.log")), false);
    assert.match(await parcaictl("status"), /dev\.log/);
    await sandboxed("touch /tmp/stop; until test -e /tmp/stopped; do sleep 0.02; done");
    await parcaictl("discard");
    await stagedAre(0);
  });

  await step("undoes one file of an apply without touching a held one", async () => {
    await sandboxed("echo third > a.txt; echo 'export A=2' > .envrc");
    await parcaictl("apply", "--include-held");
    await editorShows(/third/);
    const { ctimeMs } = statSync(inShop(".envrc"));
    await listed(/apply.*\+2 −2/).click();
    await act(listed(/^a\.txt/), "Undo This File");
    await toast("Undid a.txt").waitFor();
    await editorShows(/second/);
    assert.deepEqual([content(".envrc"), statSync(inShop(".envrc")).ctimeMs], ["export A=2\n", ctimeMs]);
    await parcaictl("discard");
    await stagedAre(0);
  });

  await step("a change outside the project has a diff, and needs a yes", async () => {
    await sandboxed("mkdir ../archive && echo kept > ../archive/notes");
    await staged(/notes.*held.*\.\.\/archive/).click();
    await onScreen(".editor.modified", /kept/);
    await act(staged(/notes.*held/), "Apply");
    await onScreen(".monaco-dialog-box", /\.\.\/archive\/notes/);
    await shoot("outside");
    assert.equal(existsSync(inShop("../archive")), false);
    await press(dialog, "Apply Held Files");
    await stagedAre(0);
    assert.equal(content("../archive/notes"), "kept\n");
    await undoLast();
    await stagedAre(1);
    await act(staged(/notes.*held/), "Discard");
    await stagedAre(0);
    assert.equal(existsSync(inShop("../archive")), false);
  });

  const prices = async () => (await parcaictl("exec", "--", "cat", "prices")).trim().split("\n").join(" ");

  await step("a step expands to its files, and a file opens that step's diff", async () => {
    await sandboxed("seq 5 > prices");
    await sandboxed("sed -i s/1/one/ prices");
    await sandboxed("sed -i s/5/five/ prices");
    await listed(/s\/5\/five/).waitFor();
    await listed(/s\/1\/one.*\+1 −1 · \d+:\d+/).click();
    await listed(/^prices/).click();
    await onScreen(".editor.modified", /one/);
    assert.doesNotMatch(await page.locator(".editor.modified").innerText(), /five/);
  });

  await step("undoes a step from the middle, and redoes it", async () => {
    await act(listed("s/1/one"), "Undo Step");
    await listed(/s\/1\/one.*undone/).waitFor();
    assert.equal(await prices(), "1 2 3 4 five");
    await onScreen(".editor.modified", /one/);
    await shoot("history");
    await act(listed("s/1/one"), "Redo");
    await listed(/s\/1\/one.*undone/).waitFor({ state: "detached" });
    assert.equal(await prices(), "one 2 3 4 five");
  });

  await step("lists the steps of one file", async () => {
    await sandboxed("touch unrelated");
    await listed("touch unrelated").waitFor();
    await palette("parcai: Show History of This File");
    await listed("touch unrelated").waitFor({ state: "detached" });
    await listed("s/5/five").click();
    await onScreen(".editor.modified", /five/);
    await shoot("file-history");
  });

  await step("a refusal shows its cause, and is forced only on a yes", async () => {
    await sandboxed("sed -i s/five/V/ prices");
    await listed("s/five/V").waitFor();
    for (const [button, result] of [["Leave It", "one 2 3 4 V"], ["Force", "one 2 3 4 5"]] as const) {
      await act(listed("s/5/five"), "Undo This File");
      await onScreen(".monaco-dialog-box", /later steps have changed prices/);
      await shoot("refusal");
      await press(dialog, button);
      if (button === "Force") await toast("Undid prices").waitFor();
      assert.equal(await prices(), result);
    }
    await palette("parcai: Show All Steps");
    await listed("touch unrelated").waitFor();
    await forShop("Redo Last Undo");
    await toast("Brought back").waitFor();
    assert.equal(await prices(), "one 2 3 4 V");
  });

  await step("undoes an agent's last turn, and lists older steps on request", async () => {
    await stage.turn("first", "echo kept > prices");
    await stage.turn("second", ...Array.from({ length: 50 }, (_, i) => `echo ${i} >> prices`));
    await forShop("Undo Agent's Last Turn");
    await onScreen(".monaco-dialog-box", /of 50 steps.*echo 49/s);
    await press(dialog, "Undo");
    await listed("undo of 50 steps").click();
    assert.equal(await prices(), "kept");
    await page.keyboard.press("End");
    await until("the last row of the page", async () => {
      await page.keyboard.press("ArrowUp");
      return listed("Show Older Steps").isVisible();
    });
    assert.equal(await listed("echo kept").count(), 0);
    await listed("Show Older Steps").click();
    await listed("echo kept").waitFor();
  });

  const settled = async () => {
    await stage.run("parcaictl", ["discard"], stage.blog);
    await palette("View: Close All Editors");
    await stagedAre(0);
  };
  const inBlog = (script: string) => stage.run("parcaictl", ["exec", "-c", script], stage.blog);
  const onHost = (script: string) => stage.run("sh", ["-ec", script], stage.blog);

  await step("shows folders and renames, and folds what git ignores", async () => {
    await parcaictl("discard");
    await onHost("git init -q; echo dist > .gitignore; mkdir src; echo 1 > src/run; echo 2 > src/text; echo 3 > old");
    await inBlog("chmod +x src/run; printf '2\\r\\n' > src/text; mv old src/new; mkdir dist; touch dist/a dist/b");
    await staged(/^src.*3 changes/).waitFor();
    await staged(/run.*mode only/).waitFor();
    await staged(/text.*line ends only/).waitFor();
    await staged(/Ignored by git.*2 changes in dist/).waitFor();
    await shoot("folders");
    await act(staged(/new.*renamed, was old/), "Apply");
    await toast("Applied 2 changes").waitFor();
    assert.deepEqual([await onHost("cat src/new"), existsSync(join(stage.blog, "old"))], ["3\n", false]);
    await settled();
  });

  await step("applies a conflict from the merge editor, and undoes that", async () => {
    await onHost("seq 9 > lines");
    await inBlog("sed -i 's/1/staged/; s/9/last/' lines");
    await onHost("sed -i 's/1/mine/; s/5/five/' lines");
    await staged(/lines.*conflict/).click();
    await page.locator(".merge-editor").getByText("Accept Staged", { exact: true }).first().click();
    await shoot("merge");
    await page.getByRole("button", { name: "Apply Merge" }).click();
    await toast("Applied your merge").waitFor();
    assert.equal(await onHost("xargs < lines"), "staged 2 3 4 five 6 7 8 last\n");
    await stagedAre(0);
    await stage.run("parcaictl", ["undo"], stage.blog);
    assert.equal(await onHost("xargs < lines"), "mine 2 3 4 five 6 7 8 9\n");
    await settled();
  });

  await step("shows a warning that its own refresh receives", async () => {
    await parcaictl("daemon", "stop");
    await barSays("not connected");
    await stage.run("sh", ["-c", 'for step in "$HOME"/.parcai/sessions/*/timeline/1/step; do : > "$step"; done']);
    await parcaictl("daemon", "start");
    await toast("cannot be undone").waitFor();
  });
});
