// How staged changes are listed.
import type { Change, Status } from "./messages";
import { key } from "./paths";

/** What can be settled alone: a change, or a git folder with all its changes. */
export interface Row {
  path: Buffer;
  changes: Change[];
  /** The summary of a git folder. */
  git?: string;
}

const kinds: Partial<Record<string, string>> = { CHANGE_KIND_ADDED: "added", CHANGE_KIND_MODIFIED: "modified", CHANGE_KIND_DELETED: "deleted" };

export function rowsOf({ changes, gitFolders }: Pick<Status, "changes" | "gitFolders">): Row[] {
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
