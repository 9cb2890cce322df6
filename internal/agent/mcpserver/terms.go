package mcpserver

import (
	"cmp"
	"math"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	defaultTimeoutMs = 2 * 60 * 1000
	// longestTimeoutMs is the most that a time.Duration holds.
	longestTimeoutMs = uint64(math.MaxInt64 / time.Millisecond)
)

// terms is what the user fixed on starting the server. A call adds its command
// to a copy, and can widen nothing.
type terms struct {
	// start names the project by its real path. Its time-out is the longest allowed.
	start *parcaiv1.ExecStart
}

func (t terms) project() string { return string(t.start.GetTarget().GetProject()) }

func (t terms) applies() bool { return t.start.GetFlags().GetMode() == parcaiv1.Mode_MODE_APPLY }

func (t terms) longestMs() uint64 { return cmp.Or(t.start.GetTimeoutMs(), longestTimeoutMs) }

func (t terms) usualMs() uint64 { return min(defaultTimeoutMs, t.longestMs()) }

func seconds(ms uint64) float64 { return float64(ms) / 1000 }

// request is what the daemon is asked for one call of the run tool.
func (t terms) request(in runInput) (start *parcaiv1.ExecStart, err error) {
	if strings.TrimSpace(in.Command) == "" {
		return nil, problem.New("the command is empty").Hint("give a shell script, such as `ls -l`")
	}
	start = proto.CloneOf(t.start)
	start.Script, start.Intent, start.ReportStaged = []byte(in.Command), in.Intent, true
	start.Risk = parcaiv1.Risk(parcaiv1.Risk_value["RISK_"+strings.ToUpper(in.Risk)])
	if start.TimeoutMs, err = t.timeoutMs(in.Timeout); err != nil {
		return nil, err
	}
	if start.Cwd, err = t.folder(in.Cwd); err != nil {
		return nil, err
	}
	if in.Escalate {
		if flag := t.againstEscalation(); flag != "" {
			return nil, problem.New("refused: the user started this server with %s, which cannot hold outside the sandbox", flag).
				Hint("run the command without escalate, or ask the user to run it")
		}
		start.Escalate, start.Flags = true, &parcaiv1.Flags{Env: start.GetFlags().GetEnv(), Verbose: start.GetFlags().GetVerbose()}
	}
	return start, nil
}

// againstEscalation names a restriction that the host would lift, or returns "".
func (t terms) againstEscalation() string {
	switch flags := t.start.GetFlags(); {
	case flags.GetNoNetwork():
		return "--no-network"
	case flags.GetSecrets():
		return "--secrets"
	case len(flags.GetDeny()) > 0:
		return "--deny"
	}
	return ""
}

func (t terms) timeoutMs(asked float64) (uint64, error) {
	switch longest := seconds(t.longestMs()); {
	case asked == 0:
		return t.usualMs(), nil
	case asked < 0 || asked > longest:
		return 0, problem.New("the timeout must be between 0 and %v seconds, not %v", longest, asked).
			Hint("start longer work in the background, with its output in a file")
	}
	// Rounding down could give zero, which means never.
	return min(uint64(math.Ceil(asked*1000)), t.longestMs()), nil
}

// absolute reads a path from the project's root. It need not exist, as it may be staged.
func (t terms) absolute(name string) string {
	path := filepath.Clean(name)
	if !filepath.IsAbs(path) {
		return filepath.Join(t.project(), path)
	}
	if !relpath.Holds(t.project(), path) && relpath.Holds(t.project(), hostpath.Real(path)) {
		// The model may know the project by a link to it.
		return hostpath.Real(path)
	}
	return path
}

func (t terms) folder(name string) ([]byte, error) {
	path := t.absolute(name)
	if !relpath.Holds(t.project(), path) || !relpath.Holds(t.project(), hostpath.Real(path)) {
		return nil, problem.New("%s is outside the project", termsafe.Name(name)).
			Hint("give a path in %s, or one relative to it", termsafe.Name(t.project()))
	}
	return []byte(path), nil
}

// paths may lie outside the project, as a held change can. The daemon refuses any other there.
func (t terms) paths(names []string) (paths [][]byte, err error) {
	for _, name := range names {
		if name == "" {
			return nil, problem.New("a path is empty").Hint("name a path, or none for all")
		}
		paths = append(paths, []byte(t.absolute(name)))
	}
	return paths, nil
}
