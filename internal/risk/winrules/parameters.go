package winrules

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules/winword"
)

// The parameters of the cmdlets that have rules. An abbreviation takes the first that fits.
var (
	switchNames = strings.Fields("recurse rf force whatif confirm verbose directory file hidden name wait nonewwindow passthru debug")
	valueNames  = strings.Fields("path literalpath lp pspath filter include exclude erroraction ea errorvariable warningaction " +
		"depth stream attributes credential filepath argumentlist args workingdirectory verb windowstyle command computername")
)

// bound holds a cmdlet's arguments by the full names of their parameters, and "" for the rest.
type bound map[string][]script.Word

func bind(call script.Call) bound {
	given, pending := bound{}, ""
	for _, arg := range call.Argv[min(1, len(call.Argv)):] {
		if len(arg.Text) < 2 || arg.Text[0] != '-' || strings.IndexAny(arg.Source, `'"`) == 0 {
			given[pending] = append(given[pending], arg)
			// The words of a list cannot be told from later arguments, and those count as paths.
			if pending != "argumentlist" && (!slices.Contains([]string{"include", "exclude"}, pending) || len(given[""])+len(given["path"])+len(given["literalpath"]) == 0) {
				pending = ""
			}
			continue
		}
		short, _, colon := strings.Cut(strings.ToLower(arg.Text[1:]), ":")
		fits := func(name string) bool { return strings.HasPrefix(name, short) }
		name, value := "", script.Literal("$true")
		if colon {
			value = winword.From(arg, strings.IndexByte(arg.Text, ':')+1)
		}
		s, v := slices.IndexFunc(switchNames, fits), slices.IndexFunc(valueNames, fits)
		pending = ""
		switch {
		case short == "fr", short == "rf":
			name = "recurse"
		case short == "wi":
			name = "whatif"
		case v >= 0 && short != "f" && short != "file" && short != "v" && short != "d":
			name = valueNames[v]
			if !colon {
				pending = name
				continue
			}
		case s >= 0:
			name = switchNames[s]
		default:
			continue
		}
		given[name] = append(given[name], value)
	}
	return given
}

// on reports whether a switch is set. An unknown value counts for the more harmful reading.
func (b bound) on(name string) bool {
	if name == "whatif" {
		return len(b[name]) > 0 && b[name][0].Text == "$true"
	}
	return len(b[name]) > 0 && b[name][0].Text != "$false"
}

func (b bound) filters() bool { return len(b["filter"])+len(b["include"])+len(b["exclude"]) > 0 }

func (b bound) paths() []script.Word {
	paths := slices.Concat(b["literalpath"], b["lp"], b["pspath"])
	for i := range paths {
		paths[i].Glob = ""
	}
	return slices.Concat(paths, b["path"], b[""])
}
