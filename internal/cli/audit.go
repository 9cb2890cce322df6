package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	defaultLogLimit = 100
	// maxReportBytes leaves room for a page whose every character is escaped.
	maxReportBytes = 16 << 20
)

func (a *app) logCommand() *cobra.Command {
	var request parcaiv1.LogRequest
	var when period
	command := a.command("log [flags]", "List commands, approvals, steps, remote effects and connections, oldest first", 0,
		func(command *cobra.Command, _ []string) (err error) {
			if request.SinceUnixMs, request.UntilUnixMs, err = when.bounds(command); err != nil {
				return err
			}
			request.Session = a.session
			return a.log(&request)
		})
	flags := command.Flags()
	flags.Uint32VarP(&request.Limit, "limit", "n", defaultLogLimit, "list only the newest `N`; 0 lists all")
	flags.BoolVar(&request.AllProjects, "all", false, "list every project's")
	flags.BoolVar(&request.Refused, "refused", false, "only what was refused")
	flags.BoolVarP(&request.Follow, "follow", "f", false, "go on with each new entry")
	flags.Var(&textFlag{value: &request.Contains, kind: "TEXT", utf8: true}, "grep", "only entries whose command, host, label or effect holds this text")
	when.addTo(command, "")
	addChoice(command, "kind", "only this kind (repeats)", []string{"command", "approval", "step", "network", "effect"},
		func(kind string) { request.Kinds = append(request.Kinds, kind) })
	addChoice(command, "verdict", "only commands with this verdict", []string{"run", "review", "ask"}, func(verdict string) {
		request.Verdict = parcaiv1.Verdict(parcaiv1.Verdict_value["VERDICT_"+strings.ToUpper(verdict)])
	})
	return command
}

func (a *app) log(request *parcaiv1.LogRequest) error {
	r, err := a.remote()
	if err != nil {
		return err
	}
	request.Target = r.target
	stream, err := r.api.Log(a.ctx, request)
	if err != nil {
		return err
	}
	count := 0
	err = rpc.Receive(stream, func(page *parcaiv1.LogResponse) error {
		var lines strings.Builder
		for _, entry := range page.GetEntries() {
			if a.json {
				lines.WriteString(render.LogEntryJSON(entry).Line())
			} else {
				lines.WriteString(render.LogEntry(entry, request.GetAllProjects()))
			}
			count++
		}
		_, err := os.Stdout.WriteString(lines.String())
		return err
	})
	if err == nil && count == 0 && !a.json {
		a.say("nothing is recorded that matches", "")
	}
	return err
}

func (a *app) reportCommand() *cobra.Command {
	var request parcaiv1.ReportRequest
	var when period
	var format, file string
	command := a.command("report [flags]", "Sum up a period of the log", 0, func(command *cobra.Command, _ []string) (err error) {
		if (a.json && (request.GetHtml() || cmp.Or(format, "json") != "json")) || (request.GetHtml() && cmp.Or(format, "html") != "html") {
			return misuse(command, "choose one format: text, json or html")
		}
		if a.session != "" {
			return misuse(command, "a report covers every session, so it takes no --session")
		}
		if format == "" && !a.json && strings.EqualFold(filepath.Ext(file), ".html") {
			format = "html"
		}
		a.json, request.Html = a.json || format == "json", request.GetHtml() || format == "html"
		if request.SinceUnixMs, request.UntilUnixMs, err = when.bounds(command); err != nil {
			return err
		}
		return a.report(&request, file)
	})
	when.addTo(command, "7d")
	command.Flags().BoolVar(&request.AllProjects, "all", false, "cover every project")
	command.Flags().BoolVar(&request.Html, "html", false, "print one self-contained HTML page")
	command.Flags().VarP(&textFlag{value: &file, kind: "FILE"}, "output", "o", "write to this file, which only you can read")
	addChoice(command, "format", "the format", []string{"text", "json", "html"}, func(chosen string) { format = chosen })
	return command
}

func (a *app) report(request *parcaiv1.ReportRequest, file string) error {
	r, err := a.remote()
	if err != nil {
		return err
	}
	request.Target = r.target
	report, err := r.api.Report(a.ctx, request, grpc.MaxCallRecvMsgSize(maxReportBytes))
	if err != nil {
		return err
	}
	text := string(report.GetHtml())
	if a.json {
		text = render.ReportJSON(report).Line()
	} else if !request.GetHtml() {
		text = render.Report(report, request.GetAllProjects())
	}
	if file == "" {
		_, err = os.Stdout.WriteString(text)
		return err
	}
	if err := writePrivate(file, text); err != nil {
		return problem.New("cannot write the report: %w", err).Hint("give -o a file in a folder that you can write")
	}
	return nil
}

// writePrivate also narrows the mode of a file that exists, before it holds the text.
func writePrivate(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		if err = file.Chmod(0o600); err == nil {
			err = file.Truncate(0)
		}
	}
	if err == nil {
		_, err = file.WriteString(text)
	}
	return cmp.Or(err, file.Close())
}
