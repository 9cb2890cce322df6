package rig

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/parcai/parcai/internal/testkit"
)

// commands are what scripts can say beyond testscript's own:
//
//	[!] parcaictl ARG...        short for `exec parcaictl`, which also takes &
//	exits STATUS PROGRAM ARG... runs a program, and wants exactly that status
//	[!] eventually PROGRAM ARG... repeats a program until it succeeds (or fails)
//	[!] json PATH VALUE         compares a field of stdout, such as changes.0.path or changes.length
//	capture NAME [PATH]         sets a variable to stdout, trimmed, or to a field of it
//	need TOOL...                skips without an optional tool, or fails under CI
//	missing REASON              does the same for any other reason
//	repo                        makes the current folder a git repository, with all in one commit
var commands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	"parcaictl":  parcaictl,
	"exits":      plain(2, exits),
	"eventually": eventually,
	"json":       compareField,
	"capture":    plain(1, capture),
	"need":       plain(1, need),
	"missing": plain(1, func(ts *testscript.TestScript, args []string) {
		testkit.Missing(worldOf(ts).t, strings.Join(args, " "))
	}),
	"repo": plain(0, repo),
}

// plain adapts a command that cannot be negated.
func plain(minArgs int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < minArgs {
			ts.Fatalf("this command takes %d arguments or more, and no !", minArgs)
		}
		run(ts, args)
	}
}

func run(ts *testscript.TestScript, argv ...string) error {
	if argv[len(argv)-1] == "&" {
		ts.Fatalf("only exec runs a program in the background")
	}
	worldOf(ts).checkDaemon()
	return ts.Exec(argv[0], argv[1:]...)
}

func parcaictl(ts *testscript.TestScript, negated bool, args []string) {
	err := run(ts, append([]string{"parcaictl"}, args...)...)
	switch {
	case !negated:
		ts.Check(err)
	case Status(err) <= 0:
		ts.Fatalf("want a failure, got: %v", err)
	case Status(err) == 125:
		// Or a sandbox that never started would pass for one that confines.
		ts.Fatalf("parcai itself failed; say `exits 125` if that is meant")
	}
}

func exits(ts *testscript.TestScript, args []string) {
	if err := run(ts, args[1:]...); strconv.Itoa(Status(err)) != args[0] {
		ts.Fatalf("want status %s, got %d (%v)", args[0], Status(err), err)
	}
}

func eventually(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) == 0 {
		ts.Fatalf("usage: eventually PROGRAM ARG...")
	}
	if !poll(func() bool { return (run(ts, args...) != nil) == negated }) {
		ts.Fatalf("waited %s in vain", Patience)
	}
}

func compareField(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: json PATH VALUE")
	}
	if got := field(ts, args[0]); (got == args[1]) == negated {
		ts.Fatalf("%s is %q", args[0], got)
	}
}

func capture(ts *testscript.TestScript, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		value = field(ts, args[1])
	}
	if value == "" {
		ts.Fatalf("nothing to capture")
	}
	ts.Setenv(args[0], value)
}

func field(ts *testscript.TestScript, path string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile("stdout")))
	decoder.UseNumber()
	ts.Check(decoder.Decode(&value))
	for step := range strings.SplitSeq(path, ".") {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[step]
		case []any:
			if step == "length" {
				value, found = len(parent), true
			} else if i, err := strconv.Atoi(step); err == nil && i < len(parent) {
				value, found = parent[i], true
			}
		}
		if !found {
			ts.Fatalf("stdout has no field %s", path)
		}
	}
	if value == nil {
		return "null"
	}
	return fmt.Sprint(value)
}

func need(ts *testscript.TestScript, tools []string) {
	for _, tool := range tools {
		Need(worldOf(ts).t, tool)
	}
}

func repo(ts *testscript.TestScript, _ []string) {
	Need(worldOf(ts).t, "git")
	ts.Check(ts.Exec("sh", "-ec", `git init -q -b main
		git config user.name Tester; git config user.email tester@example.test
		git add -A; git commit -q --allow-empty -m first`))
}
