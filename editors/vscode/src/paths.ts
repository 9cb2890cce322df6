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

/** The path of file from folder, if it lies below that. */
export function below(folder: Buffer, file: Buffer): Buffer | undefined {
  return file.length > folder.length && holds(folder, file) ? file.subarray(folder.length + 1) : undefined;
}
