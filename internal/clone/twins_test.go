package clone

import (
	"testing"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// These hold whether or not the temporary folder's filesystem ignores letter case.
func TestSpellings(t *testing.T) {
	defer func(was bool) { relpath.Folding = was }(relpath.Folding)
	relpath.Folding = true
	const files, show = "mkdir dir; echo 1 >dir/x; echo 2 >file", "find . -type f | LC_ALL=C sort | xargs grep -H ."
	const before, after = "./dir/x:1 ./file:2", "./Dir/x:1 ./File:2"
	const rename = "mv dir t; mv t Dir; mv file t; mv t File"
	scenarios := []scenario{
		{"a rename of case applies, and is undone", files, func(p play) {
			p.inCopy(rename)
			p.lists("+Dir/x +File -dir/x -file")
			p.is(p.apply(), "")
			p.is(p.host(show), after)
			p.lists("")
			p.undo()
			p.is(p.host(show), before)
			p.is(p.inCopy(show), after)
			p.lists("+Dir/x +File -dir/x -file")
		}},
		{"half of it brings the other half", files, func(p play) {
			p.inCopy(rename + "; echo 3 >Dir/y")
			p.apply("file")
			p.is(p.host(show), "./File:2 ./dir/x:1")
			p.discard("dir/x")
			p.is(p.inCopy(show), "./File:2 ./dir/x:1")
			p.undo()
			p.is(p.inCopy(show), "./Dir/x:1 ./Dir/y:3 ./File:2")
		}},
		{"a conflict leaves both halves", files, func(p play) {
			p.inCopy(rename)
			p.host("echo host >file")
			p.is(p.apply(), "File file")
			p.is(p.host(show), "./Dir/x:1 ./file:host")
			p.is(p.inCopy(show), after)
		}},
		{"the clone follows the host's", files, func(p play) {
			p.host(rename)
			p.is(p.inCopy(show), after)
			p.lists("")
		}},
		{"the host's does not read as a deletion", files + "; echo 3 >dir/y", func(p play) {
			p.inCopy("echo clone | tee file >dir/x")
			p.host(rename)
			p.lists("~dir/x! ~file!")
			p.apply()
			p.is(p.host(show), "./Dir/x:1 ./Dir/y:3 ./File:2")
			p.is(p.inCopy("cat file dir/x"), "clone clone")
		}},
		{"held files", "echo 1 >.envrc", func(p play) {
			p.inCopy("mv .envrc t; mv t .Envrc; mkdir -p .GIT/hooks; echo 1 >.GIT/hooks/x")
			p.is(p.apply(), ".Envrc .GIT/hooks/x .envrc")
			p.is(p.host(show), "./.envrc:1")
		}},
		{"a denied path", "mkdir Private; echo 1 >Private/key; echo 1 >cafe\u0301", func(p play) {
			check(p.hide("CAF\u00c9", "private"))
			p.is(p.inCopy("ls; mkdir PRIVATE; echo 2 >PRIVATE/key"), "")
			p.is(p.apply(), "PRIVATE/key")
			p.is(p.host("cat */key"), "1")
		}},
		{"a masked path", "echo API_KEY=q8Zr4Lw0Xc7Vb2Nm5Ks9 >Settings.conf", func(p play) {
			const count = "grep -c q8Zr4Lw0Xc7Vb2Nm5Ks9 Settings.conf || true"
			p.is(p.inCopy(count), "1")
			p.boxes.busy = false
			check(p.Reshape(Shape{Kind: Copy, Masking: true, SecretFiles: []string{"settings.conf"}}, func(string) error { return nil }))
			p.is(p.inCopy(count), "0")
			p.lists("")
		}},
	}
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) { sc.play(t, variant{kind: Copy, blind: true}) })
	}
}
