// Corpus measures risk analysis on files of {"shell", "command"} lines. It runs none of the commands.
// Lines that have an "expect" are counted apart, by its value.
//
//	go run ./bench/corpus [-show ask|review|run|unparsed] FILE...
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/risk/script"
)

var dialects = map[string]script.Dialect{
	"bash": script.Bash, "sh": script.Bash, "zsh": script.Zsh,
	"pwsh": script.PowerShell, "powershell": script.PowerShell, "cmd": script.CMD,
}

// figures are those of one shell and label in one file.
type figures struct {
	count, parsed int
	verdicts      [risk.Ask + 1]int
	times         []time.Duration
}

func main() {
	show := flag.String("show", "", "list the commands that are ask, review, run or unparsed")
	flag.Parse()
	if err := run(os.Stdout, *show, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "corpus:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, show string, names []string) error {
	if len(names) == 0 || !slices.Contains([]string{"", "ask", "review", "run", "unparsed"}, show) {
		return errors.New("usage: corpus [-show ask|review|run|unparsed] FILE [FILE ...]")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "file\tshell\texpect\tcount\tparsed\trun\treview\task\tp50\tp99")
	for _, name := range names {
		groups, err := measure(out, show, name)
		if err != nil {
			return err
		}
		for _, group := range slices.Sorted(maps.Keys(groups)) {
			f := groups[group]
			_, _ = fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\t%s\t%s\t%s\n", filepath.Base(name), group, f.count, f.share(f.parsed),
				f.share(f.verdicts[risk.Run]), f.share(f.verdicts[risk.Review]), f.share(f.verdicts[risk.Ask]), f.percentile(50), f.percentile(99))
		}
	}
	return table.Flush()
}

func measure(out io.Writer, show, name string) (map[string]*figures, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	groups := map[string]*figures{}
	request := risk.Request{Dir: "/testbed", Project: "/testbed", Home: "/home/dev", Env: []string{"HOME=/home/dev", "USER=dev", "PWD=/testbed", "PATH=/usr/bin:/bin"}}
	for decoder, number := json.NewDecoder(file), 1; ; number++ {
		var line struct{ Shell, Command, Expect string }
		if err := decoder.Decode(&line); errors.Is(err, io.EOF) {
			return groups, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: entry %d: %w", name, number, err)
		}
		request.Script, request.Dialect = &line.Command, dialects[line.Shell]
		if request.Dialect == "" {
			return nil, fmt.Errorf("%s: entry %d: unknown shell %q", name, number, line.Shell)
		}
		start := time.Now()
		report := risk.Analyze(request)
		took := time.Since(start)
		group := line.Shell + "\t" + cmp.Or(line.Expect, "-")
		if groups[group] == nil {
			groups[group] = &figures{}
		}
		groups[group].add(report, took)
		if show == report.Verdict.String() || show == "unparsed" && report.Unparsed != "" {
			why := report.Unparsed
			if show != "unparsed" && len(report.Findings) > 0 {
				why = report.Findings[0].Message
			}
			_, _ = fmt.Fprintf(out, "%s\t%q\t%q\n", group, line.Command, why)
		}
	}
}

func (f *figures) add(report risk.Report, took time.Duration) {
	f.count++
	f.verdicts[report.Verdict]++
	if report.Unparsed == "" {
		f.parsed++
	}
	f.times = append(f.times, took)
}

func (f *figures) share(n int) string { return fmt.Sprintf("%.2f%%", 100*float64(n)/float64(f.count)) }

func (f *figures) percentile(p int) string {
	if len(f.times) == 0 {
		return "-"
	}
	slices.Sort(f.times)
	return f.times[(len(f.times)*p+99)/100-1].Round(time.Microsecond).String()
}
