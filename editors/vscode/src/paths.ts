// Paths are bytes. They become strings only as keys, which lose nothing, and for show.

export function key(path: Buffer): string {
  return path.toString("latin1");
}

export function absolute(project: Buffer, path: Buffer): Buffer {
  return Buffer.concat([project, Buffer.from("/"), path]);
}

/** Whether path is folder, or lies below it. */
export function holds(folder: Buffer, path: Buffer): boolean {
  return key(folder) === "." || `${key(path)}/`.startsWith(`${key(folder)}/`);
}

/** What a step's path is settled with: its git folder, or only itself. */
export function unitOf(path: Buffer): Buffer {
  const folder = /^(?:.*?\/)??\.git(?=\/)/s.exec(key(path));
  return folder ? path.subarray(0, folder[0].length) : path;
}

export function distinct(paths: Buffer[]): Buffer[] {
  return [...new Map(paths.map((path) => [key(path), path])).values()];
}
