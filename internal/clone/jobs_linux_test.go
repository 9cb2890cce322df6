package clone

import (
	"testing"
	"time"

	"github.com/parcai/parcai/internal/history"
)

func TestWhatIsHeldAgainstAJob(t *testing.T) {
	playAll(t, []scenario{
		{"a real file that the user edits much later", outsideFiles + "; echo 1 >../real/mine", func(p play) {
			guard := must(p.Guard(history.Scope{Real: p.real(".")}, "a command"))
			activity := p.begin(func(string) {})
			activity.Guard, p.boxes.busy = guard, true
			p.End(activity, true)
			p.Leave()
			p.lingering[guard] = time.Now().Add(-time.Hour)
			p.host("rm ../real/a/b/r; echo mine >../real/mine")
			p.undo()
			p.is(p.host("cat ../real/a/b/r ../real/mine"), "r mine")
		}},
		{"a file that a command wrote while another began", "echo 1 >f", func(p play) {
			p.boxes.busy = true
			p.Enter(&history.Activity{Label: "an agent", Idle: true})
			first := p.begin(func(view string) { p.shell(view, "echo 2 >>f") })
			p.finish(p.begin(func(string) {}), nil)
			p.finish(first, nil)
			p.inCopy("echo 3 >>f")
			p.undo()
			p.is(p.inCopy("cat f"), "1 2")
		}},
		{"a file that a formatter rewrites after each edit", "echo 0 >f", func(p play) {
			p.boxes.busy = true
			p.Enter(&history.Activity{Label: "an agent", Idle: true})
			for _, text := range []string{"1", "22", "333", "4444"} {
				p.shell(p.viewOf(p.areas[0]), "echo $(cat f)! >f")
				p.inCopy("echo " + text + text + " >f")
			}
			p.undo()
			p.is(p.inCopy("cat f"), "333333!")
		}},
		{"the content of a step that waits", outsideFiles, func(p play) {
			guard := must(p.Guard(history.Scope{Real: p.real(".")}, "a command"))
			activity := p.begin(func(string) { p.host("rm ../real/a/b/r") })
			activity.Guard = guard
			p.End(activity, true)
			p.history.Prune(time.Now().Add(1000*time.Hour), true)
			p.history.Prune(time.Now().Add(2000*time.Hour), true)
			p.Leave()
			p.undo()
			p.is(p.host("cat ../real/a/b/r"), "r")
		}},
	})
}
