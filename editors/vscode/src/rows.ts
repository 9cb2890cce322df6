// How staged changes are listed.
import type { Change, Status } from "./messages";
import { holds, key } from "./paths";
import { showPath } from "./text";

/** What can be settled alone: a change, or a git folder with all its changes. */
export interface Row {
  path: Buffer;
  changes: Change[];
  /** The summary of a git folder. */
  git?: string;
}

const kinds: Partial<Record<string, string>> = { CHANGE_KIND_ADDED: "added", CHANGE_KIND_MODIFIED: "modified", CHANGE_KIND_DELETED: "deleted" };

const slights: Partial<Record<string, string>> = { SLIGHT_MODE: "mode only", SLIGHT_LINE_ENDS: "line ends only" };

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

/** The rows for a person, who sees a rename as one. A deletion that loses lines for good keeps its own. */
export function reviewOf(listing: Listing): { shown: Row[]; ignored: Row[] } {
  const toldByRename = (change: Change) => change.renamedTo.length > 0 && (change.similarity === 100 || !change.unrecoverable);
  const rows = rowsOf(listing).filter(({ changes }) => !changes.every(toldByRename));
  const folded = ({ changes }: Row) => changes.every(({ foldedInto }) => foldedInto.length > 0);
  return { shown: rows.filter((row) => !folded(row)), ignored: rows.filter(folded) };
}

/** The top folders of ignored rows. Any command can make one that ignores itself, so those come first. */
export function topsOf(ignored: Row[]): string[] {
  const tops = new Map(ignored.flatMap(({ changes }) => changes.map((change) => [key(change.foldedInto), change] as const)));
  return [...tops.values()]
    .sort((a, b) => Number(b.ignoresItself) - Number(a.ignoresItself))
    .map(({ foldedInto, ignoresItself }) => showPath(foldedInto) + (ignoresItself ? " (new, ignores itself)" : ""));
}

/** A folder with every row below it. */
export interface Folder {
  path: Buffer;
  rows: Row[];
}

/** Splits the rows below a folder, whose path takes skip bytes, by the next folder. One that holds only another joins it. */
export function split(rows: Row[], skip: number): { folders: Folder[]; files: Row[] } {
  const groups = new Map<string, Row[]>();
  const files: Row[] = [];
  for (const row of rows) {
    const end = holds(Buffer.from(".."), row.path) ? -1 : row.path.indexOf("/", skip);
    if (end < 0) {
      files.push(row);
      continue;
    }
    const name = key(row.path.subarray(0, end));
    const group = groups.get(name) ?? [];
    group.push(row);
    groups.set(name, group);
  }
  const folders = [...groups].map(([name, inside]) => {
    const below = split(inside, name.length + 1);
    const only = below.files.length === 0 && below.folders.length === 1 ? below.folders[0] : undefined;
    return only ?? { path: Buffer.from(name, "latin1"), rows: inside };
  });
  return { folders, files };
}

/** A path, and the other half of each rename at or below it. */
export function withRenames({ changes }: Listing, path: Buffer): Buffer[] {
  const halves = changes.filter((change) => holds(path, change.path)).flatMap(({ renamedFrom, renamedTo }) => [renamedFrom, renamedTo]);
  return [path, ...halves.filter((half) => half.length > 0 && !holds(path, half))];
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

function wordsFor(change: Change | undefined): string[] {
  if (!change) return [];
  if (change.renamedFrom.length > 0) return ["renamed", `was ${showPath(change.renamedFrom)}`];
  const slight = slights[change.slight];
  return [kinds[change.kind] ?? "changed", ...(slight ? [slight] : [])];
}

/** The words beside a row's name, the gravest first. */
export function marksOf({ changes, git }: Row): string[] {
  const any = (test: (change: Change) => unknown, mark: string) => (changes.some(test) ? [mark] : []);
  return [
    ...any((change) => change.conflict, "conflict"),
    ...any((change) => change.held, "held"),
    ...(git === undefined ? wordsFor(changes[0]) : ["git folder", git].filter(Boolean)),
    ...any((change) => change.merged, "merged with your edit"),
    ...any((change) => change.type === "FILE_TYPE_LINK", "link"),
    ...any((change) => change.unrecoverable, "not in git"),
  ];
}
