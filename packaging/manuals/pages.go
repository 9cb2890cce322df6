package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// literal keeps text from being read as a request, or set in typographic signs
// that a shell would not take when they are pasted.
var literal = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, ".", `\&.`).Replace

// writePages writes a gzipped page for the command and for each one below it.
func writePages(dir string, command *cobra.Command) error {
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // It fails only for an unknown level.
	_, err := packer.Write(page(command))
	path := pagePath(dir, command)
	if err := errors.Join(err, packer.Close(), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	if err := os.WriteFile(path, packed.Bytes(), 0o644); err != nil {
		return err
	}
	for _, child := range children(command) {
		if err := writePages(dir, child); err != nil {
			return err
		}
	}
	return nil
}

// page writes roff itself. Cobra's generator reads help as Markdown, which garbles
// a synopsis, and it shows a flag's default in place of its value's name.
func page(command *cobra.Command) []byte {
	var out bytes.Buffer
	name := pageName(command)
	fmt.Fprintf(&out, ".TH %s 1 \"\" parcai \"parcai manual\"\n.nh\n.ad l\n", literal(strings.ToUpper(name)))
	fmt.Fprintf(&out, ".SH NAME\n%s \\- %s\n", literal(name), literal(command.Short))
	fmt.Fprintf(&out, ".SH SYNOPSIS\n\\fB%s\\fR\n", literal(command.UseLine()))
	fmt.Fprintf(&out, ".SH DESCRIPTION\n%s\n", strings.ReplaceAll(literal(cmp.Or(command.Long, command.Short+".")), "\n\n", "\n.PP\n"))
	if command.HasAvailableSubCommands() {
		out.WriteString(".SH COMMANDS\n")
		for _, child := range children(command) {
			fmt.Fprintf(&out, ".TP\n\\fB%s\\fR(1)\n%s\n", literal(pageName(child)), literal(child.Short))
		}
	}
	writeFlags(&out, "OPTIONS", command.LocalFlags())
	writeFlags(&out, "GLOBAL OPTIONS", command.InheritedFlags())
	if command.Example != "" {
		fmt.Fprintf(&out, ".SH EXAMPLES\n.nf\n%s\n.fi\n", literal(command.Example))
	}
	out.WriteString(".SH SEE ALSO\n")
	if name != "parcaictl" {
		out.WriteString("\\fBparcaictl\\fR(1)\n.PP\n")
	}
	out.WriteString("The full manual is the docs folder, which a package puts in /usr/share/doc/parcai.\n")
	return out.Bytes()
}

func writeFlags(out *bytes.Buffer, heading string, flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	fmt.Fprintf(out, ".SH %s\n", heading)
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		names := "--" + flag.Name
		if flag.Shorthand != "" {
			names = "-" + flag.Shorthand + ", " + names
		}
		value, usage := pflag.UnquoteUsage(flag)
		fmt.Fprintf(out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", literal(names), literal(value), literal(usage))
	})
}

func children(command *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(command.Commands()), func(child *cobra.Command) bool { return !child.IsAvailableCommand() })
}

func pageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func pagePath(dir string, command *cobra.Command) string {
	return filepath.Join(dir, "man", "man1", pageName(command)+".1.gz")
}
