"""Turns the output of `tmux capture-pane -p -e` into an SVG."""
import html
import re
import sys

WIDTH, HEIGHT, MARGIN = 8.4, 18, 12
INK, PAPER = "#d8dee9", "#161b22"
COLOURS = {31: "#ff7b72", 32: "#7ee787", 33: "#e3b341", 35: "#d2a8ff", 36: "#76e3ea", 94: "#79c0ff"}
ENDS = {22: {1, 2}, 23: {3}, 27: {7}, 39: set(COLOURS)}

lines, codes, shapes = sys.stdin.read().splitlines(), set(), []
for row, line in enumerate(lines):
    column, y = 0, MARGIN + row * HEIGHT
    for sequence, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
        if not text:
            for code in (int(part or 0) for part in sequence.split(";")):
                ended = codes if code == 0 else ENDS.get(39 if code in COLOURS else code, set())
                codes = codes - ended | {code}
            continue
        ink = next((COLOURS[code] for code in codes if code in COLOURS), INK)
        if 7 in codes:
            shapes.append(f'<rect x="{MARGIN + column * WIDTH:.1f}" y="{y}" width="{len(text) * WIDTH:.1f}" height="{HEIGHT}" fill="{ink}"/>')
            ink = PAPER
        looks = {1: ' font-weight="bold"', 2: ' opacity=".55"', 3: ' font-style="italic"'}
        style = "".join(look for code, look in looks.items() if code in codes)
        # Each word is placed by itself, so the columns hold in any font.
        for word in re.finditer(r"\S+", text):
            x = MARGIN + (column + word.start()) * WIDTH
            shapes.append(f'<text x="{x:.1f}" y="{y + 14}" textLength="{len(word[0]) * WIDTH:.1f}" fill="{ink}"{style}>{html.escape(word[0])}</text>')
        column += len(text)

columns = max(len(re.sub(r"\x1b\[[\d;]*m", "", line)) for line in lines)
size = f'width="{columns * WIDTH + 2 * MARGIN:.0f}" height="{len(lines) * HEIGHT + 2 * MARGIN}"'
print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14">')
print(f'<rect {size} rx="8" fill="{PAPER}"/>', *shapes, "</svg>", sep="\n")
