// A real `cms-bridge serve` on loopback, over a new embedded repository.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const TARGET = resolve(import.meta.dirname, "../../..", process.env.CARGO_TARGET_DIR ?? "target");
const BINARY = process.env.BRIDGE_BINARY ?? join(TARGET, "debug/cms-bridge");

export const TEAM = "/Root/Content/Team";
export const TASK = `${TEAM}/Tasks/launch-checklist`;
export const OTHER_TASK = `${TEAM}/Tasks/pricing-page`;

export function tokenOf(caller) {
  return `${caller}-token-0123456789abcdef0123456789abcdef`;
}

/** The setting `callers`, from a role for each name, or from its settings. */
export function callers(roles) {
  return Object.fromEntries(
    Object.entries(roles).map(([name, own]) => [
      name,
      { token: tokenOf(name), user: "admin", ...(own.role ? own : { role: own }) },
    ]),
  );
}

export class Bridge {
  #folder = mkdtempSync(join(tmpdir(), "cms-bridge-browser-"));
  #process;
  url;
  /** With the review key, where no callers are set. */
  reviewUrl;

  /** Starts it, or starts it again on the same data, at another port. */
  async start(settings = {}) {
    await this.stop();
    const file = join(this.#folder, "settings.json");
    const server = { port: 0, workers: 1, ...settings.server };
    writeFileSync(
      file,
      JSON.stringify({ data_dir: join(this.#folder, "data"), ...settings, server }),
    );
    // The developer's own settings must not point a test at their CMS.
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !name.startsWith("CMS_BRIDGE_")),
    );
    this.#process = spawn(BINARY, ["serve", "--config", file], {
      env,
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.greeting = await greetingOf(this.#process);
    [this.url] = this.greeting.match(/http:\/\/\S+/);
    [, this.reviewUrl] = this.greeting.match(/Review +(\S+)/);
    return this;
  }

  async stop() {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
    this.#process = undefined;
  }

  async remove() {
    await this.stop();
    rmSync(this.#folder, { recursive: true });
  }

  /** Calls a tool that must succeed. */
  async call(tool, input, caller) {
    const headers = caller ? { Authorization: `Bearer ${tokenOf(caller)}` } : {};
    const response = await fetch(`${this.url}/mcp/tools/${tool}`, {
      method: "POST",
      headers,
      body: JSON.stringify(input),
    });
    const result = await response.json();
    assert.ok(response.ok, `${tool}: ${result.detail}`);
    return result;
  }

  edit(contentId, fields, caller) {
    return this.call("update_content", { contentId, fields }, caller);
  }

  /** Makes tasks in a new list, and gives their paths. */
  async addTasks(list, count, description, caller) {
    const parent = `${TEAM}/${list}`;
    await this.call("create_content", { parent: TEAM, type: "TaskList", name: list }, caller);
    const names = Array.from({ length: count }, (_, number) => `t${number}`);
    const rows = names.map((name) => `${name},2027-03-01,${description}`);
    const input = { parent, type: "Task", csv: ["Name,DueDate,Description", ...rows].join("\n") };
    await this.writeSet("import_rows", { ...input, waitSeconds: 600 }, caller);
    return names.map((name) => `${parent}/${name}`);
  }

  /** Runs a set write after its dry run. */
  async writeSet(tool, input, caller) {
    const { planHash } = await this.call(tool, { ...input, dryRun: true }, caller);
    return this.call(tool, { ...input, expectedPlan: planHash }, caller);
  }

  async field(contentId, name, caller) {
    return (await this.call("get_content", { contentId }, caller)).fields[name];
  }
}

function greetingOf(child) {
  return new Promise((done, fail) => {
    let [printed, log] = ["", ""];
    child.stderr.on("data", (text) => (log += text));
    child.stdout.on("data", (text) => {
      printed += text;
      if (printed.includes("curl")) done(printed);
    });
    child.on("error", (error) =>
      fail(new Error(`${error.message}. Run cargo build --workspace first.`)),
    );
    child.on("exit", () => fail(new Error(`The bridge did not start: ${log}`)));
  });
}
