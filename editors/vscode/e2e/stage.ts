// A throw-away user with two projects, a daemon, code-server and a browser.
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { buildSync } from "esbuild";
import { chromium, type Browser, type Page } from "playwright-core";

export const patienceMs = 120_000;
const nobody = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

function required(name: string, what: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`set ${name} to ${what}`);
  return resolve(value);
}

export async function until<T>(what: string, probe: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; ) {
    const value = await probe();
    if (value) return value;
    await sleep(100);
  }
  throw new Error(`gave up waiting for ${what}`);
}

interface Running {
  child: ChildProcess;
  output: () => string;
  done: Promise<number | null>;
}

export class Stage {
  private readonly codeServer = required("CODE_SERVER", "the code-server program");
  private readonly programs = required("PARCAI_BIN", "a folder with parcaid and parcaictl");
  readonly root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "demo-")));
  readonly home = join(this.root, "home");
  readonly shop = join(this.home, "shop");
  readonly blog = join(this.home, "blog");
  private readonly children: Running[] = [];
  private browser: Browser | undefined;
  private readonly env = {
    HOME: this.home,
    SHELL: "/bin/bash",
    LANG: "C.UTF-8",
    // conda-forge's node looks for this file where it was installed, which this user may be unable to read.
    OPENSSL_CONF: "/dev/null",
    // conda-forge's code-server runs the node that is first on PATH.
    PATH: [join(this.root, "bin"), dirname(this.codeServer), process.env.PATH].join(":"),
  };

  write(path: string, text: string): void {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, text);
  }

  start(program: string, args: string[], cwd = this.shop): Running {
    const child = spawn(program, args, { cwd, env: this.env, detached: true, stdio: ["ignore", "pipe", "pipe"], ...nobody });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (data: Buffer) => (output += data.toString()));
    const running = { child, output: () => output, done: once(child, "close").then(() => child.exitCode) };
    this.children.push(running);
    return running;
  }

  async run(program: string, args: string[], cwd = this.shop): Promise<string> {
    const { done, output } = this.start(program, args, cwd);
    if ((await done) !== 0) throw new Error(`${program} ${args.join(" ")} failed: ${output()}`);
    return output();
  }

  /** Runs scripts in the shop's sandbox, as one turn of an agent. */
  turn(name: string, ...scripts: string[]): Promise<string> {
    return this.run("node", [join(this.root, "agent.js"), name, ...scripts]);
  }

  async open(): Promise<Page> {
    const data = join(this.root, "data");
    const workspace = join(this.home, "demo.code-workspace");
    fs.mkdirSync(join(this.root, "bin"));
    for (const name of ["parcaid", "parcaictl"]) fs.copyFileSync(join(this.programs, name), join(this.root, "bin", name));
    fs.copyFileSync("parcai.vsix", join(this.root, "parcai.vsix"));
    buildSync({ entryPoints: ["e2e/agent.ts"], bundle: true, platform: "node", outfile: join(this.root, "agent.js") });
    // Extensions get a login shell's environment, and /etc/profile may set PATH anew.
    this.write(join(this.home, ".profile"), `PATH='${join(this.root, "bin")}':$PATH\n`);
    this.write(join(data, "User", "settings.json"), JSON.stringify(editorSettings));
    // A workspace must not be able to choose the program or the session.
    const planted = { "parcai.path": join(this.root, "planted"), "parcai.session": "planted" };
    this.write(workspace, JSON.stringify({ folders: [{ path: "shop" }, { path: "blog" }], settings: planted }));
    if (nobody) execFileSync("chown", ["-R", `${nobody.uid}:${nobody.gid}`, this.root]);

    const folders = ["--user-data-dir", data, "--extensions-dir", join(this.root, "extensions")];
    const browser = this.start("chromium", [...browserFlags, `--user-data-dir=${join(this.root, "browser")}`, "about:blank"]);
    await this.run(this.codeServer, [...folders, "--install-extension", join(this.root, "parcai.vsix")]);
    const server = this.start(this.codeServer, [...folders, ...serverFlags]);
    const url = await until("code-server", () => /listening on (http:\S+)/.exec(server.output())?.[1]);
    this.browser = await chromium.connectOverCDP(await until("chromium", () => /listening on (ws:\S+)/.exec(browser.output())?.[1]));
    const page = await this.browser.newPage({ viewport: { width: 1100, height: 620 } });
    page.setDefaultTimeout(patienceMs);
    await page.goto(`${url}?workspace=${encodeURIComponent(workspace)}`);
    return page;
  }

  async close(): Promise<void> {
    await this.browser?.close();
    const alive = this.children.filter(({ child }) => child.exitCode === null && child.signalCode === null);
    for (const { child } of alive) if (child.pid) process.kill(-child.pid, "SIGKILL");
    for (const { child } of alive) for (const stream of [child.stdout, child.stderr]) stream?.destroy();
    await this.start("parcaictl", ["daemon", "stop"]).done.catch(() => undefined);
    // An overlay leaves a folder that nobody may enter.
    await this.start("chmod", ["-R", "u+rwX", this.root], "/").done;
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}

const serverFlags = "--bind-addr 127.0.0.1:0 --auth none --disable-telemetry --disable-update-check --disable-workspace-trust".split(" ");

// The browser sees only our own server, and its sandbox is not available in every container.
const browserFlags = `--headless --no-sandbox --disable-gpu --disable-quic --disable-dev-shm-usage --no-first-run --disable-sync
  --disable-background-networking --disable-component-update --remote-debugging-port=0`.split(/\s+/);

const editorSettings = {
  "telemetry.telemetryLevel": "off",
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "workbench.startupEditor": "none",
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  // On a slow machine, a tooltip would cover the next button, and a late change of focus would close the palette.
  "workbench.hover.delay": 3_600_000,
  "workbench.quickOpen.closeOnFocusLost": false,
  "chat.disableAIFeatures": true,
  "git.enabled": false,
  "terminal.integrated.gpuAcceleration": "off",
};
