// Command manuals writes the man pages, shell completions and schema that packages ship.
// The first two come from the commands themselves, so they say what --help says.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/cli"
	"github.com/parcai/parcai/internal/starter"
)

func main() {
	if len(os.Args) != 2 || os.Args[1] == "" {
		fmt.Fprintln(os.Stderr, "usage: manuals DIR")
		os.Exit(2)
	}
	if err := generate(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "manuals:", err)
		os.Exit(1)
	}
}

// generate lays dir out as /usr/share is.
func generate(dir string) error {
	for _, root := range cli.Describe() {
		if err := writeCompletions(dir, root); err != nil {
			return err
		}
		if err := writePages(dir, root); err != nil {
			return err
		}
	}
	schema := filepath.Join(dir, "parcai", starter.SchemaFile)
	if err := errors.Join(os.MkdirAll(filepath.Dir(schema), 0o755), os.WriteFile(schema, []byte(starter.Schema), 0o644)); err != nil {
		return err
	}
	return writePages(dir, daemonCommand())
}

func writeCompletions(dir string, root *cobra.Command) error {
	bash := filepath.Join(dir, "bash-completion", "completions", root.Name())
	zsh := filepath.Join(dir, "zsh", "vendor-completions", "_"+root.Name())
	fish := filepath.Join(dir, "fish", "vendor_completions.d", root.Name()+".fish")
	for _, path := range []string{bash, zsh, fish} {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
	}
	return errors.Join(root.GenBashCompletionFileV2(bash, true), root.GenZshCompletionFile(zsh), root.GenFishCompletionFile(fish, true))
}

// daemonCommand describes parcaid, which does not use cobra. The check of the
// packages compares these flags with the program's.
func daemonCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "parcaid [flags]",
		Short: "The per-user daemon that runs commands in sandboxes",
		Long: "Serve the folder $PARCAI_HOME (default ~/.parcai) until stopped. parcaictl starts the daemon\n" +
			"when it is needed, and `parcaictl service install` leaves that to the service manager.",
	}
	command.Flags().Bool("detached", false, "say nothing on starting, as when a client starts the daemon")
	command.Flags().Bool("service", false, "exit 0 if another daemon serves the folder, so that a service manager does not try again")
	command.Flags().Bool("version", false, "print the version")
	return command
}
