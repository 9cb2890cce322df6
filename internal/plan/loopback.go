package plan

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

var unansweredWords = []string{"connection refused", "econnrefused", "couldn't connect to server", "could not connect to server", "connect call failed"}

// localPort matches `[::1]:80`, `localhost port 80`, `(::1), port 80`, `'localhost', port=80` and `('::1', 80)`.
var localPort = lazy.Regexp(`(?:^|[^\w.:-])(?:localhost|127\.0\.0\.1|::1)[\]"')|]*(?:[:/]|,? port[ =]|, )(\d+)\b`)

// localPortIn returns the loopback port that a line in lower case names, or 0.
func localPortIn(line string) uint16 {
	match := localPort().FindStringSubmatch(line)
	if match == nil {
		return 0
	}
	port, err := strconv.ParseUint(match[1], 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

// ownLoopback explains why a port of the host's loopback is out of reach.
func ownLoopback(p policy.Policy, port uint16) problem.Notice {
	files := func(lists []hostrule.List, naming bool) string {
		var names []string
		for _, list := range lists {
			if _, ok := list.Match("localhost", port); ok == naming {
				names = append(names, termsafe.Name(list.From))
			}
		}
		return strings.Join(names, " and ")
	}
	hint := fmt.Sprintf(`to reach the host's service, "localhost:%d" must be in every network.allowlist`, port)
	if len(p.Allowlists) == 0 {
		hint += "; there is none yet, and one refuses every host that it does not name"
	}
	if lacking := files(p.Allowlists, false); lacking != "" {
		hint += "; it is missing from " + lacking
		if p.AwaitsTrust {
			hint += " (a project's entry counts only after `parcaictl trust`)"
		}
	}
	if blocking := files(p.Blocklists, true); blocking != "" {
		hint += "; remove it from network.blocklist of " + blocking
	}
	return problem.Notice{
		Message: fmt.Sprintf("nothing answered on port %d: with a filtered network, the sandbox's localhost is its own, not the host's", port),
		Hint:    hint,
	}
}
