// One connection to parcaid, with its calls as promises.
import * as grpc from "@grpc/grpc-js";
import { fromJSON } from "@grpc/proto-loader";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { parse, Root, type INamespace } from "protobufjs";
import type { ProtoGrpcType } from "./generated/parcai";
import type { ParcaiClient } from "./generated/parcai/v1/Parcai";
import type { SettleResponse__Output } from "./generated/parcai/v1/SettleResponse";
import schema from "./generated/schema.json";
import type { Notice, Outcome, Side, Status, Step, Target } from "./messages";

const definition = fromJSON(schema as INamespace, { longs: Number, enums: String, defaults: true, oneofs: true });
const { Parcai } = (grpc.loadPackageDefinition(definition) as unknown as ProtoGrpcType).parcai.v1;
const problemType = Root.fromJSON(schema as INamespace).lookupType("parcai.v1.Problem");
const statusType = parse(`syntax = "proto3";
  message Any { string url = 1; bytes value = 2; }
  message Status { repeated Any details = 3; }`).root.lookupType("Status");

const maxSocketAddress = 107;

/** A failure that the daemon has explained. */
export class Refusal extends Error {
  constructor(
    readonly problem: string,
    private readonly hint: string,
  ) {
    super(hint ? `${problem}. Hint: ${hint}` : problem);
  }

  get yieldsToForce(): boolean {
    return this.hint.includes("undo --force");
  }
}

/** Turns a failed call into the daemon's own sentence and hint. */
function explain(error: grpc.ServiceError): Error {
  if (error.code === grpc.status.UNAVAILABLE) return new Error("parcaid went away. Check what was done once it is back.");
  if (error.code === grpc.status.UNIMPLEMENTED) return new Error("parcaid is older than this extension. Upgrade and restart it.");
  const [packed] = error.metadata.get("grpc-status-details-bin");
  if (!Buffer.isBuffer(packed)) return new Error(error.details);
  const { details } = statusType.decode(packed) as unknown as { details: { url: string; value: Buffer }[] };
  const detail = details.find(({ url }) => url.endsWith("/parcai.v1.Problem"));
  if (!detail) return new Error(error.details);
  const { message, hint } = problemType.decode(detail.value) as unknown as { message: string; hint: string };
  return new Refusal(message, hint);
}

export async function* read<T>(stream: grpc.ClientReadableStream<T>): AsyncGenerator<T> {
  // Cancelling raises an error after the reader has left.
  stream.on("error", () => undefined);
  try {
    for await (const message of stream) yield message as T;
  } catch (error) {
    throw explain(error as grpc.ServiceError);
  } finally {
    stream.cancel();
  }
}

export function unary<T>(call: (done: grpc.requestCallback<T>) => void): Promise<T> {
  return new Promise((resolve, reject) => {
    call((error, response) => {
      if (error) reject(explain(error));
      else resolve(response as T);
    });
  });
}

export class Daemon {
  readonly api: ParcaiClient;
  private folder: number | undefined;
  /** A damaged step is told of with every list of the steps, which is fetched again and again. */
  private readonly toldWithSteps = new Set<string>();

  /** The daemon sends a notice once, so every call that can bring one passes it to warn. */
  constructor(
    stateFolder: string,
    private readonly warn: (notice: string) => void,
  ) {
    let socket = join(stateFolder, "run", "parcaid.sock");
    if (Buffer.byteLength(socket) > maxSocketAddress) {
      this.folder = openSync(join(stateFolder, "run"), "r");
      socket = `/proc/self/fd/${this.folder}/parcaid.sock`;
    }
    // A pool of its own, so that nothing dials again once this is closed.
    const options = { "grpc.use_local_subchannel_pool": 1, "grpc.enable_retries": 0, "grpc.enable_http_proxy": 0, "grpc.max_receive_message_length": -1 };
    this.api = new Parcai(`unix:${socket}`, grpc.credentials.createInsecure(), options);
  }

  close(): void {
    this.api.close();
    if (this.folder !== undefined) closeSync(this.folder);
    this.folder = undefined;
  }

  private show(notices: Notice[]): void {
    for (const { message, hint } of notices) this.warn([message, hint].filter(Boolean).join(". Hint: "));
  }

  async outcomeOf(stream: grpc.ClientReadableStream<SettleResponse__Output>): Promise<Outcome> {
    let outcome: Outcome | undefined;
    for await (const message of read(stream)) {
      if (message.notice) this.show([message.notice]);
      outcome = message.outcome ?? outcome;
    }
    if (!outcome) throw new Error("parcaid did not say what it did. Look at the history.");
    return outcome;
  }

  private showOnce(notices: Notice[]): void {
    const key = ({ message, hint }: Notice) => `${message}\n${hint}`;
    this.show(notices.filter((notice) => !this.toldWithSteps.has(key(notice))));
    for (const notice of notices) this.toldWithSteps.add(key(notice));
  }

  /** All the steps that are not undone, without their paths and lines. */
  async standingSteps(target: Target): Promise<Step[]> {
    const { steps, notices } = await unary<{ steps: Step[]; notices: Notice[] }>((done) => this.api.Timeline({ target }, done));
    this.showOnce(notices);
    return steps;
  }

  async history(target: Target, paths: Buffer[], limit: number): Promise<Step[]> {
    const pages: Step[][] = [];
    for await (const { steps, notices } of read(this.api.History({ target, paths, limit }))) {
      this.showOnce(notices);
      pages.push(steps);
    }
    return pages.flat();
  }

  async status(target: Target, paths: Buffer[] = []): Promise<Status> {
    const pages: Status[] = [];
    for await (const page of read(this.api.Status({ target, paths }))) {
      this.show(page.notices);
      pages.push(page);
    }
    if (!pages[0]) throw new Error("parcaid sent no status.");
    return { ...pages[0], changes: pages.flatMap((page) => page.changes) };
  }

  async *file(target: Target, path: Buffer, side: Side, step: number): AsyncGenerator<Buffer> {
    for await (const { content } of read(this.api.GetFile({ target, path, side, step }))) yield content;
  }
}
