// The steps that the History view lists. Only the newest are fetched, and only again after a new one.
import type { Daemon } from "./daemon";
import type { Step, Target } from "./messages";
import { absolute, key } from "./paths";

export const pageSize = 50;

export interface Listing {
  /** Newest first. */
  steps: Step[];
  /** There are older ones. */
  more: boolean;
  /** They are those that changed this path. */
  file?: Buffer;
}

export class History {
  /** The one file whose steps are listed, if any. */
  only: { root: Buffer; path: Buffer } | undefined;
  private limit = pageSize;
  private known = new Map<string, { version: string; listing: Listing }>();

  restrict(to: History["only"]): void {
    [this.only, this.limit] = [to, pageSize];
    this.forget();
  }

  /** Doubles, so that the oldest of thousands is a few clicks away. */
  extend(): void {
    this.limit *= 2;
    this.forget();
  }

  forget(): void {
    this.known = new Map();
  }

  async list(daemon: Pick<Daemon, "history">, root: Buffer, target: Target): Promise<Listing> {
    const { only, limit, known } = this;
    if (only && !only.root.equals(root)) return { steps: [], more: false };
    const [newest] = await daemon.history(target, [], 1);
    const version = JSON.stringify([newest?.id, newest?.unixMs, newest?.dropped]);
    const last = known.get(key(root));
    if (last?.version === version) return last.listing;
    const steps = await daemon.history(target, only ? [absolute(root, only.path)] : [], limit + 1);
    const listing = { steps: steps.slice(0, limit), more: steps.length > limit, file: only?.path };
    known.set(key(root), { version, listing });
    return listing;
  }
}
