// How staged changes are listed.
import type { Change, Status } from "./messages";
import { holds, key } from "./paths";

/** What can be settled alone: a change, or a git folder with all its changes. */
export interface Row {
  path: Buffer;
  changes: Change[];
  /** The summary of a git folder. */
  git?: string;
}

const kinds: Partial<Record<string, string>> = { CHANGE_KIND_ADDED: "added", CHANGE_KIND_MODIFIED: "modified", CHANGE_KIND_DELETED: "deleted" };

type Listing = Pick<Status, "changes" | "gitFolders">;

export function rowsOf({ changes, gitFolders }: Listing): Row[] {
  const summaries = new Map(gitFolders.map(({ path, summary }) => [key(path), summary]));
  const rows = new Map<string, Row>();
  for (const change of changes) {
    const inGit = change.gitFolder.length > 0;
    const path = inGit ? change.gitFolder : change.path;
    const row = rows.get(key(path)) ?? { path, changes: [], git: inGit ? (summaries.get(key(path)) ?? "") : undefined };
    row.changes.push(change);
    rows.set(key(path), row);
  }
  return [...rows.values()];
}

/** Sorts the rows at or below paths, or all if there are none, by whether they are now as they were shown. */
export function compare(shown: Listing, now: Listing, paths: Buffer[]): { same: Buffer[]; changed: Buffer[] } {
  const versions = (status: Listing) =>
    new Map(rowsOf(status).map(({ path, changes }) => [key(path), changes.map(({ revision }) => revision).join()]));
  const [before, after] = [versions(shown), versions(now)];
  const sorted = { same: [] as Buffer[], changed: [] as Buffer[] };
  for (const name of new Set([...before.keys(), ...after.keys()])) {
    const path = Buffer.from(name, "latin1");
    if (paths.length > 0 && !after.has(name) && !paths.some((chosen) => holds(chosen, path))) continue;
    (before.get(name) === after.get(name) ? sorted.same : sorted.changed).push(path);
  }
  return sorted;
}

/** The words beside a row's name, the gravest first. */
export function marksOf({ changes, git }: Row): string[] {
  const any = (test: (change: Change) => unknown, mark: string) => (changes.some(test) ? [mark] : []);
  return [
    ...any((change) => change.conflict, "conflict"),
    ...any((change) => change.held, "held"),
    ...(git === undefined ? [kinds[changes[0]?.kind ?? ""] ?? "changed"] : ["git folder", git].filter(Boolean)),
    ...any((change) => change.type === "FILE_TYPE_LINK", "link"),
    ...any((change) => change.unrecoverable, "not in git"),
  ];
}
