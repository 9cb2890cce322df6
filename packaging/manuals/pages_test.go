package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/parcai/parcai/internal/cli"
	"github.com/parcai/parcai/internal/testkit"
)

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// checkPages has man render each page, which must hold every word of the help.
func checkPages(t *testing.T, dir string, command *cobra.Command) {
	t.Helper()
	man := exec.Command(testkit.Need(t, "man"), pagePath(dir, command))
	man.Env = append(os.Environ(), "LC_ALL=C", "MANWIDTH=1000")
	rendered, err := man.Output()
	if err != nil {
		t.Fatalf("%s: %v", man, err)
	}
	wanted := []string{command.Short, command.Long, command.Example, command.UseLine()}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if name, usage := pflag.UnquoteUsage(flag); !flag.Hidden {
			wanted = append(wanted, "--"+flag.Name+" "+name+" "+usage)
		}
	})
	for _, text := range wanted {
		if !strings.Contains(oneLine(string(rendered)), oneLine(text)) {
			t.Errorf("the page of %s lacks %q:\n%s", command.CommandPath(), text, oneLine(string(rendered)))
		}
	}
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() {
			checkPages(t, dir, child)
		}
	}
}

func TestPagesSayWhatHelpSays(t *testing.T) {
	dir := t.TempDir()
	if err := generate(dir); err != nil {
		t.Fatal(err)
	}
	for _, root := range append(cli.Describe(), daemonCommand()) {
		checkPages(t, dir, root)
	}
}

func TestHelpIsNotReadAsMarkup(t *testing.T) {
	const text = ".git holds <DIR> and [x](y)\n'quoted', ~/w, `code`, ^a and C:\\files\n.SH too"
	describe := func() *cobra.Command {
		command := &cobra.Command{Use: "sample", Short: "A sample", Long: text}
		command.Flags().String("pattern", "", "take a `GLOB`: "+text)
		return command
	}
	dir := t.TempDir()
	if err := writePages(dir, describe()); err != nil {
		t.Fatal(err)
	}
	checkPages(t, dir, describe())
}
