package clone

import (
	"errors"
	"strings"
	"testing"
)

func TestFiles(t *testing.T) {
	const files = "mkdir -p d/private; echo secret >d/private/key; echo 1 >d/f; echo 1 >g"
	playAll(t, []scenario{
		{"hidden paths outlive their parent", files, func(p play) {
			p.is(p.run("cat d/private/key"), "secret")
			check(p.hide("d/private"))
			p.is(p.run("ls d; rm -rf d"), "f")
			p.lists("-d/f")
			p.is(p.apply(), "")
			p.is(p.host("ls d; cat d/private/key"), "private secret")
			p.run("test ! -e d/private; rm -rf d; echo 2 >d")
			must(p.Apply(ApplyOptions{Prefer: CloneSide, IncludeHeld: true}))
			p.is(p.host("cat d/private/key"), "secret")
			p.discard()
			p.run("test ! -e d/private")
			check(p.hide())
			p.is(p.run("cat d/private/key"), "secret")
			p.lists("")
		}},
		{"staged paths cannot be hidden", files, func(p play) {
			p.run("echo 2 >d/f")
			p.refuses(p.hide("d"), "staged changes")
		}},
		{"selection", files, func(p play) {
			p.run("echo 2 >d/f; echo 2 >g; mkdir -p n/empty; echo 2 >n/f")
			p.lists("~d/f ~g +n/empty +n/f")
			_, err := p.Apply(ApplyOptions{Paths: p.abs("../elsewhere")})
			p.refuses(err, "outside the project")
			shown := must(p.Status(nil)).Revision
			p.apply("n/f", "d")
			p.lists("~g +n/empty")
			_, err = p.Apply(ApplyOptions{Revision: shown})
			p.refuses(err, "no longer those")
		}},
		{"only times and plain modes go over", files, func(p play) {
			p.run("touch -d @1000 g; echo 2 >s; chmod 6755 s; mkfifo pipe; echo 2 >closed; chmod 0 closed")
			p.lists("+closed +s")
			p.is(p.apply(), "")
			p.is(p.host("test ! -e pipe; stat -c %Y g; stat -c %a s closed"), "1000 755 0")
			p.lists("")
		}},
		{"a conflict that the clone won is one again after an undo", files, func(p play) {
			p.run("echo 2 >g; echo 2 >d/f")
			p.host("rm g; mkdir g; echo 3 >d/f")
			must(p.Apply(ApplyOptions{Prefer: CloneSide}))
			p.undo()
			p.lists("~d/f! ~g!")
		}},
		{"a folder that was made again follows the host after a crash", "mkdir d", func(p play) {
			p.run("echo 1 >d/f")
			p.lists("+d/f")
			p.run("rm -r d; mkdir d")
			p.lists("")
			p.crash()
			p.host("echo 2 >d/new")
			p.start()
			p.lists("")
			p.is(p.run("cat d/new"), "2")
		}},
		{"a failed apply tells of its discard", files, func(p play) {
			p.run("echo 2 >g; echo 2 >d/f")
			p.host("echo 3 >g")
			p.history.Progress = func(action string, _, total int) error {
				if action == "applying" && total > 0 {
					return errors.New("stopped")
				}
				return nil
			}
			_, err := p.Apply(ApplyOptions{Prefer: HostSide})
			p.refuses(err, "nothing was applied: stopped; before that, --prefer host discarded")
			p.refuses(err, "`parcaictl undo 2`")
			must(p.Undo(undoOf(2)))
			p.lists("~d/f ~g!")
		}},
		{"a deletion is witness enough", files, func(p play) {
			for _, c := range [][2]string{{"rm g", "cp -p ../g g"}, {"rm -r d", "cp -pr ../d d"}} {
				p.host("cp -pr d g ..")
				p.run(c[0])
				if !must(p.HasChanges()) || !p.knownChange.stillStands() {
					p.t.Fatalf("%s has no witness", c[0])
				}
				p.command(func(view string) { p.shell(view, strings.ReplaceAll(c[1], "..", p.top)) })
				if must(p.HasChanges()) {
					p.t.Fatalf("%s is still staged", c[0])
				}
			}
		}},
		{"staged work comes back to a folder that the host has given up", files, func(p play) {
			p.run("echo 2 >d/new")
			p.host("rm -r d; echo 3 >d")
			p.lists("~d! +d/new!")
			p.run("rm -r d; echo 4 >d")
			p.undo()
			p.is(p.run("cat d/new"), "2")
			p.lists("~d! +d/new!")
		}},
		{"a restaged file contests what the host added", files, func(p play) {
			p.run("rm -r d/private; echo 2 >d/private")
			p.discard()
			p.host("echo 3 >d/private/new")
			p.undo()
			p.lists("~d/private! -d/private/key -d/private/new!")
		}},
	})
}
