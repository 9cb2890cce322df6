package clone

import "testing"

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
		{"a restaged file contests what the host added", files, func(p play) {
			p.run("rm -r d/private; echo 2 >d/private")
			p.discard()
			p.host("echo 3 >d/private/new")
			p.undo()
			p.lists("~d/private! -d/private/key -d/private/new!")
		}},
	})
}
