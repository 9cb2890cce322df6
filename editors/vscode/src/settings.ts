import { accessSync, constants } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";

export interface Settings {
  path: string;
  stateFolder: string;
  session: string;
}

/** A relative path would be looked up in a folder that a repository may own. */
function rooted(path: string, home: string, name: string): string {
  const expanded = path.startsWith("~/") ? join(home, path.slice(2)) : path;
  if (!isAbsolute(expanded)) throw new Error(`${name} is the relative path ${path}. Make it absolute.`);
  return expanded;
}

export function stateFolder(settings: Settings, env: NodeJS.ProcessEnv, home: string): string {
  if (settings.stateFolder) return rooted(settings.stateFolder, home, "The setting parcai.stateFolder");
  return env.PARCAI_HOME ? rooted(env.PARCAI_HOME, home, "PARCAI_HOME") : join(home, ".parcai");
}

export function program(settings: Settings, env: NodeJS.ProcessEnv, home: string): string {
  const candidates = settings.path
    ? [rooted(settings.path, home, "The setting parcai.path")]
    : (env.PATH ?? "").split(delimiter).filter(isAbsolute).map((folder) => join(folder, "parcaictl"));
  const found = candidates.find(runnable);
  if (found) return found;
  throw new Error(`Cannot run ${settings.path || "parcaictl from PATH"}. Install parcai, or set parcai.path to parcaictl's path.`);
}

function runnable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
