//go:build linux

// Package manual runs the manual's transcripts with the real programs.
//
// Each "##" section of a page gets one shell in a fresh copy of testdata/project.sh.
// In a console block, a line that starts with "$ " is a command, and the lines below it
// are all that it prints. A line "<!-- test: COMMAND -->" is a step that the reader does
// not see, and must succeed.
package manual

import (
	_ "embed"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

const (
	pagePrefix = "PARCAI_TEST_PAGE_"
	// The pages write these for the test's own home and for a free port.
	shownHome, shownPort = "/home/me", "8000"
)

//go:embed testdata/project.sh
var project string

var (
	tools = regexp.MustCompile(`\b(git|curl|python3|sqlite3)\b`)
	// varying matches what differs from run to run: pids, times, ids and fakes.
	varying = regexp.MustCompile(`pid \d+|\d{4}-\d\d-\d\d|\d\d:\d\d(:\d\d)?|\b[0-9a-f]{7,}\b|(prompt|approve|deny) \w{6}\b|(sk_live|npm)_\w+|//app:\w+`)
)

func TestMain(m *testing.M) {
	if err := handOverPages(); err != nil {
		fmt.Fprintln(os.Stderr, "cannot read the manual:", err)
		os.Exit(1)
	}
	os.Exit(rig.Main(m, testkit.Unprivileged))
}

// handOverPages puts the pages in the environment, since the checkout may be closed to
// the user that the tests run as. That user's process finds no page, and inherits them.
func handOverPages() error {
	paths, _ := filepath.Glob("../../docs/*.md")
	readme, _ := filepath.Glob("../../README.md")
	for _, path := range append(paths, readme...) {
		page, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		os.Setenv(pagePrefix+strings.TrimSuffix(filepath.Base(path), ".md"), string(page))
	}
	return nil
}

func TestTranscripts(t *testing.T) {
	found := false
	for _, variable := range os.Environ() {
		name, page, _ := strings.Cut(variable, "=")
		name, isPage := strings.CutPrefix(name, pagePrefix)
		if !isPage {
			continue
		}
		for section := range strings.SplitSeq(page, "\n## ") {
			steps := parse(section)
			if len(steps) == 0 {
				continue
			}
			found = true
			title, _, _ := strings.Cut(section, "\n")
			t.Run(name+"/"+title, func(t *testing.T) {
				t.Parallel()
				replay(t, steps)
			})
		}
	}
	if !found {
		t.Error("the manual has no transcript")
	}
}

type step struct{ command, output string }

func parse(section string) (steps []step) {
	inBlock := false
	for line := range strings.SplitSeq(section, "\n") {
		hidden, isHidden := strings.CutPrefix(line, "<!-- test: ")
		command, isCommand := strings.CutPrefix(line, "$ ")
		switch {
		case strings.HasPrefix(line, "```"):
			inBlock = line == "```console"
		case isHidden:
			quiet := "{ " + strings.TrimSuffix(hidden, " -->") + "\n} >~/step.log 2>&1 || { cat ~/step.log; echo failed; }"
			steps = append(steps, step{command: quiet})
		case inBlock && isCommand:
			steps = append(steps, step{command: command})
		case inBlock && len(steps) > 0:
			steps[len(steps)-1].output += line + "\n"
		}
	}
	return steps
}

func replay(t *testing.T, steps []step) {
	script := project
	for _, step := range steps {
		// A NUL byte parts the outputs. The next command still sees the last one's status.
		script += `status=$?; printf '\0'; (exit $status)` + "\n" + step.command + "\n"
	}
	for _, tool := range tools.FindAllString(script, -1) {
		rig.Need(t, tool)
	}
	w, port := rig.New(t), freePort(t)
	// With a pipe, Run would wait for the shell's background jobs too.
	screen, err := os.Create(filepath.Join(w.Outside, "screen"))
	rig.Check(t, err)
	defer screen.Close()
	shell := w.Command(rig.Need(t, "bash"), "-c", strings.ReplaceAll(script, shownPort, port))
	shell.Stdout, shell.Stderr = screen, screen
	ended := shell.Run()

	printed := strings.NewReplacer(w.Home, shownHome, ":"+port, ":"+shownPort).Replace(w.Read(screen.Name()))
	outputs := strings.Split(printed, "\x00")
	if outputs[0] != "" || len(outputs) != len(steps)+1 {
		t.Fatalf("the shell ended with %v, and printed:\n%s", ended, printed)
	}
	for i, step := range steps {
		got := outputs[i+1]
		if steady(got) != steady(step.output) {
			t.Errorf("$ %s\n%s-- but the page shows --\n%s", step.command, got, step.output)
		}
	}
}

// steady leaves out of an output what varies, and the blank lines at its end.
func steady(output string) string {
	return varying.ReplaceAllString(strings.TrimRight(output, "\n"), "*")
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}
