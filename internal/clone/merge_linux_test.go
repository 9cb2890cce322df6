package clone

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/history/timeline"
)

const nineLines = "seq 9 > f"

// edits returns the lines that a patch adds and removes.
func edits(patch string) string {
	var lines []string
	for line := range strings.Lines(patch) {
		if strings.ContainsAny(line[:1], "+-") && !strings.HasPrefix(line, "+++") && !strings.HasPrefix(line, "---") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return strings.Join(lines, " ")
}

// commandEdits returns what the commands' steps did to f, oldest first.
func (p play) commandEdits() string {
	var all []string
	for _, step := range p.history.After(0) {
		for _, change := range must(p.history.Read(step.ID)).View {
			if change.Path == "f" && step.Kind != timeline.Undo && step.Kind != timeline.Discard && (step.Kind != timeline.Apply || step.Automatic) {
				before, after := strings.Fields(string(must(p.history.Bytes(change.Before, 99)))), strings.Fields(string(must(p.history.Bytes(change.After, 99))))
				for i := range before {
					if before[i] != after[i] {
						all = append(all, before[i]+">"+after[i])
					}
				}
			}
		}
	}
	return strings.Join(all, " ")
}

// follower does what the server's does while a command runs.
func (p play) follower() { check(p.Refresh()) }

func TestMerging(t *testing.T) {
	playAll(t, []scenario{
		{"both edits", nineLines, func(p play) {
			p.run("sed -i s/1/a/ f")
			p.host("sed -i s/9/p/ f")
			p.is(p.run("cat f; sed -i s/3/b/ f"), "a 2 3 4 5 6 7 8 p")
			p.host("sed -i s/7/q/ f")
			p.lists("~f")
			p.is(edits(p.diff()), "-1 +a -3 +b")
			p.is(p.commandEdits(), "1>a 3>b")
			p.is(p.apply(), "")
			p.is(p.host("cat f"), "a 2 b 4 5 6 q 8 p")
			p.undo()
			p.is(p.host("cat f"), "1 2 3 4 5 6 q 8 p")
			must(p.Undo(undoOf(1)))
			p.is(p.run("cat f"), "1 2 b 4 5 6 q 8 p")
			p.host("sed -i s/5/r/ f")
			p.is(p.run("cat f"), "1 2 b 4 r 6 q 8 p")
			must(p.Undo(undoOf(2)))
			p.lists("")
		}},
		{"while the command runs", nineLines, func(p play) {
			activity := p.begin(func(view string) { p.shell(view, "sed -i s/1/a/ f") })
			p.follower()
			p.host("sed -i s/9/p/ f")
			p.follower()
			p.host("sed -i s/7/q/ f")
			p.finish(activity, p.applyAtEnd)
			p.is(p.host("cat f"), "a 2 3 4 5 6 q 8 p")
			p.undo()
			p.is(p.host("cat f")+p.listed(), "1 2 3 4 5 6 q 8 p")
		}},
		{"between a step and the next", nineLines, func(p play) {
			p.run("sed -i s/1/a/ f")
			activity := p.begin(func(view string) { p.shell(view, "sed -i s/3/b/ f") })
			p.host("sed -i s/9/p/ f")
			p.follower()
			p.finish(activity, nil)
			p.is(p.run("cat f"), "a 2 b 4 5 6 7 8 p")
			p.is(p.commandEdits(), "1>a 3>b")
		}},
		{"a command takes its clashing edit back", nineLines, func(p play) {
			p.run("sed -i s/9/a/ f")
			p.host("sed -i s/9/p/ f")
			p.lists("~f!")
			p.runAnd("sed -i 's/a/9/; s/1/b/' f", p.applyAtEnd)
			p.is(p.host("cat f"), "b 2 3 4 5 6 7 8 p")
			p.is(p.commandEdits(), "9>a 1>b a>9")
		}},
		{"across a restart and a crash", nineLines, func(p play) {
			p.run("sed -i s/1/a/ f")
			p.stop()
			p.host("sed -i s/9/p/ f")
			p.start()
			p.crash()
			p.host("sed -i 's/p/9/; s/7/q/' f")
			p.start()
			p.is(p.run("cat f"), "a 2 3 4 5 6 q 8 9")
			p.is(p.commandEdits(), "1>a")
		}},
		{"an edit of the host's that it takes back", nineLines, func(p play) {
			p.run("sed -i s/1/a/ f")
			p.host("sed -i s/9/p/ f")
			p.lists("~f")
			p.host(nineLines)
			p.is(p.run("cat f"), "a 2 3 4 5 6 7 8 9")
		}},
		{"the host makes the same edit and one more", nineLines, func(p play) {
			p.run("sed -i s/1/a/ f")
			p.host("sed -i 's/1/a/; s/9/p/' f")
			p.lists("")
			p.is(p.run("cat f")+p.commandEdits(), "a 2 3 4 5 6 7 8 p1>a")
		}},
		{"a mode and a line", nineLines, func(p play) {
			p.run("chmod 755 f")
			p.host("sed -i s/9/p/ f")
			p.is(p.apply()+p.host("stat -c %a f; tail -1 f"), "755 p")
			p.run("chmod 700 f")
			p.host("chmod 644 f")
			p.lists("~f!")
		}},
		{"the host writes the same bytes again", `printf 'a\0\n2\n3\n' > bin; seq 900000 > big; echo x > gone; ln -s a link`, func(p play) {
			p.run("echo 4 >> bin; echo 4 >> big; rm gone; ln -sf b link")
			p.host("for f in bin big gone link; do cp -P $f t; mv t $f; done")
			p.lists("~big ~bin -gone ~link")
			p.host("sed -i 1s/^/p/ bin big gone")
			p.lists("~big! ~bin! -gone! ~link")
		}},
		{"a database's text file", "mkdir db; echo 16 > db/PG_VERSION; seq 9 > db/conf", func(p play) {
			p.run("sed -i s/1/a/ db/conf")
			p.host("sed -i s/9/p/ db/conf")
			p.lists("~db/conf!")
		}},
		{"a half-written file waits", nineLines, func(p play) {
			p.run("sed -i s/1/a/ f")
			file := must(os.Create(filepath.Join(p.project, "f")))
			must(file.WriteString("1\n2\n3\n4\n"))
			p.is(p.run("cat f"), "a 2 3 4 5 6 7 8 9")
			must(file.WriteString("5\np\n"))
			p.lists("~f!")
			check(file.Close())
			p.is(p.run("cat f"), "a 2 3 4 5 p")
		}},
		{"a dev server hears of the merge", nineLines, func(p play) {
			p.run("sed -i s/1/a/ f")
			watcher := must(unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC))
			defer unix.Close(watcher)
			must(unix.InotifyAddWatch(watcher, p.viewOf(p.areas[0]), unix.IN_MOVED_TO|unix.IN_CREATE|unix.IN_MODIFY))
			p.host("echo p >> f")
			p.follower()
			events := make([]byte, 4096)
			if events = events[:must(unix.Read(watcher, events))]; !bytes.Contains(events, []byte("\x00f\x00")) {
				p.t.Fatalf("no event names the file: %q", events)
			}
		}},
		{"a file is not swapped under a live process", nineLines, func(p play) {
			p.boxes.busy = true
			inode := p.run("sed -i s/1/a/ f; stat -c %i f")
			var reader *os.File
			activity := p.begin(func(view string) { reader = must(os.Open(view + "/f")) })
			p.host("sed -i 8,9d f")
			p.lists("~f!")
			check(reader.Close())
			p.finish(activity, nil)
			p.is(p.run("cat f; stat -c %i f"), "a 2 3 4 5 6 7 "+inode)
		}},
		{"a held file stays held", "seq 9 > .envrc", func(p play) {
			p.run("sed -i s/1/a/ .envrc")
			p.host("sed -i s/9/p/ .envrc")
			p.lists("~.envrc?")
			p.is(p.apply()+p.host("head -1 .envrc"), ".envrc1")
		}},
		{"discarded work comes back merged", nineLines, func(p play) {
			p.run("sed -i s/1/a/ f")
			p.discard()
			p.host("sed -i s/9/p/ f")
			p.undo()
			p.host("sed -i s/7/q/ f")
			p.is(p.run("cat f"), "a 2 3 4 5 6 q 8 p")
			p.lists("~f")
			p.is(p.commandEdits(), "1>a")
		}},
	})
}
