import { isUtf8 } from "node:buffer";

/** Keeps the editor from reading a link or an icon in the text, by a space of no width. */
export function inert(text: string): string {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}

/** Shows a path on one line, with escapes for what is invisible or not UTF-8. No two paths read alike. */
export function showPath(path: Buffer): string {
  const utf8 = isUtf8(path);
  return path.toString(utf8 ? "utf8" : "latin1").replace(utf8 ? /[\\\p{C}\p{Zl}\p{Zp}]/gu : /\\|[^ -~]/g, (char) => {
    const code = (char.codePointAt(0) ?? 0).toString(16);
    if (char === "\\") return "\\\\";
    return utf8 && char > "\x7f" ? `\\u{${code}}` : `\\x${code.padStart(2, "0")}`;
  });
}

export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

export function cut(text: string, most: number): string {
  const chars = Array.from(text);
  return chars.length > most ? `${chars.slice(0, most).join("")}…` : text;
}

/** The first of the lines, and how many more there are. */
export function firstOf(lines: string[], most: number, total = lines.length): string[] {
  const shown = lines.slice(0, most);
  return total > shown.length ? [...shown, `and ${total - shown.length} more`] : shown;
}

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
