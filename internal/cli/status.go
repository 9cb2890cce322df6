package cli

import (
	"bytes"
	"context"
	"io"
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const nothingStaged = "no staged changes"

func (a *app) statusCommand() *cobra.Command {
	var all bool
	command := a.remoteCommand("status [flags] [PATH...]", "List the staged changes", anyNumber, func(r remote, args []string) error {
		status, err := r.status(rpc.Bytes(args...))
		if err != nil {
			return err
		}
		if a.json {
			return a.result("", render.StatusJSON(status))
		}
		if others := render.OtherSessions(status); others != "" {
			defer a.say(others, "`parcaictl status --session NAME` lists them")
		}
		if len(status.GetChanges()) == 0 {
			return a.summary(nothingStaged, nil)
		}
		return a.result(render.Status(status, all), nil)
	})
	command.Flags().BoolVar(&all, "all", false, "list every path, also those that git ignores")
	return command
}

// status joins the pages of a Status call. It shows the notices itself, so that no caller can drop them.
func (r remote) status(paths [][]byte) (*parcaiv1.StatusResponse, error) {
	return rpc.Status(r.ctx, r.api, &parcaiv1.StatusRequest{Target: r.target, Paths: paths}, r.notices)
}

func (a *app) diffCommand() *cobra.Command {
	var all, stat bool
	command := a.remoteCommand("diff [flags] [PATH...]", "Print the staged changes as a patch", anyNumber, func(r remote, args []string) error {
		request := &parcaiv1.DiffRequest{Target: r.target, Paths: rpc.Bytes(args...), SkipIgnored: !all, Stat: stat}
		var rest diffRest
		var err error
		if stat {
			if err = r.diff(request, io.Discard, &rest); err == nil {
				err = r.result(render.Stat(rest.files), render.StatJSON(rest.files))
			}
		} else {
			err = r.printPatch(render.Object{}, func(to io.Writer) error { return r.diff(request, to, &rest) })
		}
		r.tellSkipped(rest)
		return err
	})
	command.Flags().BoolVar(&all, "all", false, "show the files that git ignores too")
	command.Flags().BoolVar(&stat, "stat", false, "count each file's changed lines, and print no patch")
	return command
}

// diffRest is what a Diff call sends besides the patch.
type diffRest struct {
	files   []*parcaiv1.FileStat
	skipped uint64
}

// tellSkipped comes after the patch, where no pager covers it.
func (r remote) tellSkipped(rest diffRest) {
	if rest.skipped > 0 {
		r.say("this leaves out "+render.Count(rest.skipped, "change")+" that git ignores, which apply takes too", "`parcaictl diff --all` shows everything")
	}
}

// printPatch prints what write writes: as it is in a pipe, safely on a terminal, and with --json among fields.
func (r remote) printPatch(fields render.Object, write func(io.Writer) error) error {
	switch {
	case r.json:
		var patch bytes.Buffer
		if err := write(&patch); err != nil {
			return err
		}
		return r.result("", fields.With("patch", patch.Bytes()))
	case term.IsTerminal(syscall.Stdout):
		return pagePatch(os.Stdout, write)
	}
	return write(os.Stdout)
}

func (r remote) diff(request *parcaiv1.DiffRequest, to io.Writer, rest *diffRest) error {
	// A reader that leaves early must not keep the session busy.
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	stream, err := r.api.Diff(ctx, request)
	if err != nil {
		return err
	}
	return rpc.Receive(stream, func(part *parcaiv1.DiffResponse) error {
		r.notices(part.GetNotices())
		rest.skipped += part.GetSkipped()
		if part.GetStat() != nil {
			rest.files = append(rest.files, part.GetStat())
		}
		if len(part.GetPatch()) == 0 {
			return nil
		}
		_, err := to.Write(part.GetPatch())
		return err
	})
}

func (r remote) showDiff(paths [][]byte, terminal *os.File) error {
	request := &parcaiv1.DiffRequest{Target: r.target, Paths: paths, SkipIgnored: true}
	var rest diffRest
	err := pagePatch(terminal, func(to io.Writer) error { return r.diff(request, to, &rest) })
	r.tellSkipped(rest)
	return err
}

func pagePatch(terminal *os.File, write func(io.Writer) error) error {
	pager := console.NewPager(terminal)
	patch := safePatch(pager)
	err := write(patch)
	if err == nil {
		err = patch.Close()
	}
	return pager.Finish(err)
}

func safePatch(terminal io.Writer) *render.PatchWriter {
	return &render.PatchWriter{To: terminal, Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}
