//go:build endurance && linux

// Package endurance wears the real daemon out, outside the default tests:
//
//	go test -tags endurance -v -timeout 1h ./e2e/endurance -commands 100000 -kills 300
//
// Without the flags it is the short form that CI runs.
package endurance

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

var (
	commands = flag.Int("commands", 4000, "how many commands the load has")
	kills    = flag.Int("kills", 30, "how many processes are killed")
)

func TestMain(m *testing.M) {
	mountAndGoOn()
	os.Exit(rig.Main(m, testkit.Unprivileged))
}

const clients, projects = 32, 8

func connect(t *testing.T, w *rig.World) *client.Client {
	connection, err := client.Connect(t.Context(), client.Options{StateDir: w.State, NoStart: true})
	rig.Check(t, err)
	return connection
}

func script(w *rig.World, project, text string) *parcaiv1.ExecStart {
	return &parcaiv1.ExecStart{
		Target: &parcaiv1.Target{Cwd: []byte(project), Home: []byte(w.Home)}, Script: []byte(text), Shell: []byte("sh"),
		Environ: [][]byte{[]byte("PATH=/usr/bin:/bin")},
	}
}

// load gives every command an input, two outputs and a status that are its alone.
func load(t *testing.T, w *rig.World, count int) {
	var group errgroup.Group
	for c := range clients {
		connection, project := connect(t, w), fmt.Sprint(w.Home, "/project", c%projects)
		group.Go(func() error {
			defer connection.Close()
			for n := range count / clients {
				mark, work := fmt.Sprintf("%d.%d", c, n), ":"
				switch n % 50 {
				case 0:
					work = fmt.Sprintf("echo $mark >file%d", c)
				case 25:
					work = fmt.Sprintf("rm -f file%d", c)
				}
				var stdout, stderr bytes.Buffer
				exit, err := connection.Exec(t.Context(), script(w, project, fmt.Sprintf(`read mark; %s; echo "$mark $PWD"; echo %s >&2; exit %d`, work, mark, n%100)),
					client.Streams{Stdin: strings.NewReader(mark + "\n"), Stdout: &stdout, Stderr: &stderr})
				if err != nil || int(exit.GetCode()) != n%100 || stdout.String() != mark+" "+project+"\n" || stderr.String() != mark+"\n" {
					return fmt.Errorf("command %s: %v, %q, %q: %w", mark, exit, &stdout, &stderr, err)
				}
			}
			return nil
		})
	}
	rig.Check(t, group.Wait())
}

// family is a process and all below it.
func family(pid int) []int {
	all := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			all = append(all, family(id)...)
		}
	}
	return all
}

type usage struct{ Descriptors, Goroutines, Mounts, Processes, KiB int }

var anonymous = regexp.MustCompile(`RssAnon:\s+(\d+)`)

// measure leaves out the database's pages, which the kernel can drop.
func measure(t *testing.T, w *rig.World) (used usage) {
	// For the clones' bookkeeping, and the connections' ends.
	time.Sleep(3 * time.Second)
	connection := connect(t, w)
	defer connection.Close()
	daemon, err := connection.API().GetDaemon(t.Context(), &parcaiv1.GetDaemonRequest{})
	rig.Check(t, err)
	used.Goroutines = int(daemon.GetGoroutines())
	for _, pid := range family(int(daemon.GetPid())) {
		// For a supervisor, whose list is closed, the folder's size is the count.
		descriptors, err := os.Stat(fmt.Sprintf("/proc/%d/fd", pid))
		rig.Check(t, err)
		mounts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", pid))
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		kib, _ := strconv.Atoi(string(anonymous.FindSubmatch(status)[1]))
		used = usage{used.Descriptors + int(descriptors.Size()), used.Goroutines, used.Mounts + bytes.Count(mounts, []byte("\n")), used.Processes + 1, used.KiB + kib}
	}
	return used
}

func TestLoadLeavesNothingBehind(t *testing.T) {
	w := rig.New(t)
	for p := range projects {
		w.Write(fmt.Sprint(w.Home, "/project", p, "/.parcai.json"), "{}")
	}
	w.Run("daemon", "start")
	load(t, w, max(*commands/5, 3200))
	before, started := measure(t, w), time.Now()
	load(t, w, *commands)
	elapsed := time.Since(started)
	after := measure(t, w)
	t.Logf("%d commands in %s\nbefore: %+v\nafter:  %+v", *commands/clients*clients, elapsed.Round(time.Second), before, after)
	const slack = 8
	if after.Descriptors > before.Descriptors+slack || after.Goroutines > before.Goroutines+slack ||
		after.Mounts != before.Mounts || after.Processes != before.Processes || after.KiB > before.KiB*3/2 {
		t.Error("something has grown")
	}
}
