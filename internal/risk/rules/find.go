package rules

import (
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// search is a find command. An action is filtered only by the tests before it:
// `find . -delete -name x` deletes everything.
type search struct {
	starts   []script.Word
	follows  bool
	filtered bool
	shallow  bool
	actions  []searchAction
}

type searchAction struct {
	argv     []script.Word // nil for -delete
	batch    bool
	filtered bool
}

const (
	findSettings names = "( ) , -a -and -o -or -depth -d -xdev -mount -noleaf -daystart -true -warn -nowarn " +
		"-ignore_readdir_race -print -print0 -ls"
	findValues names = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -type -xtype " +
		"-size -perm -user -group -uid -gid -mtime -atime -ctime -mmin -amin -cmin -newer -links -inum -samefile -fstype"
)

func readSearch(words []script.Word) (s search) {
	// Options come before the folders. A test has more letters than they do.
	for len(words) > 0 && isFindOption(words[0].Text) {
		s.follows = s.follows || strings.ContainsAny(words[0].Text, "HL")
		if words[0].Text == "-D" && len(words) > 1 {
			words = words[1:]
		}
		words = words[1:]
	}
	for len(words) > 0 && !oneOf(words[0].Text, "-*|(|!") {
		s.starts, words = append(s.starts, words[0]), words[1:]
	}
	s.starts = orHere(s.starts)
	for i := 0; i < len(words); i++ {
		switch text := words[i].Text; {
		case oneOf(text, "--help|-help|--version|-version"):
			return search{}
		case text == "-delete":
			s.actions = append(s.actions, searchAction{filtered: s.filtered})
		case oneOf(text, "-exec|-execdir|-ok|-okdir"):
			i += s.readCommand(words[i+1:])
		case text == "-follow":
			s.follows = true
		case oneOf(text, "-mindepth|-maxdepth|-regextype|-printf|-fprint|-fprint0|-fls"):
			s.shallow = s.shallow || text == "-maxdepth"
			i++
		case findValues.has(text):
			i++
			everything := oneOf(text, "*name|*path") && i < len(words) && words[i].Text == "*"
			s.filtered = s.filtered || !everything
		case !findSettings.has(text):
			s.filtered = true
		}
	}
	return s
}

func isFindOption(text string) bool {
	return strings.HasPrefix(text, "-") && (len(text) == 2 || oneOf(text, "-O*|-depth") || strings.Trim(text, "-HLPEXdsx") == "")
}

// readCommand reads what follows -exec, and returns how many words that takes.
func (s *search) readCommand(words []script.Word) int {
	end, batch := 0, false
	for ; end < len(words) && words[end].Text != ";"; end++ {
		batch = end > 0 && words[end].Text == "+" && words[end-1].Text == "{}"
		if batch {
			break
		}
	}
	s.actions = append(s.actions, searchAction{argv: words[:end], batch: batch, filtered: s.filtered})
	// A command's exit status is a test too.
	s.filtered = s.filtered || !batch && end > 0 && !oneOf(words[0].Text, "echo|ls")
	return end + 1
}

func findEffects(call script.Call) []script.Effect {
	s := readSearch(call.Argv[1:])
	for _, action := range s.actions {
		if action.argv == nil {
			effect := deletion(true)
			effect.Partial, effect.FollowsLinks = action.filtered || s.shallow, s.follows
			return on(s.starts, effect)
		}
	}
	return nil
}

func findInner(call script.Call) (found []script.Inner) {
	s := readSearch(call.Argv[1:])
	for _, action := range s.actions {
		from := listing{items: s.starts, partial: action.filtered || s.shallow, below: true}
		if len(s.actions)*len(s.starts) > mostFilled {
			from = unlisted("find")
		}
		found = append(found, from.fill(action.argv, "{}", action.batch)...)
	}
	return found
}

// listing is the arguments that one program finds for another.
type listing struct {
	items          []script.Word
	partial, below bool
}

func unlisted(program string) listing {
	return listing{items: []script.Word{script.Unknown("{}", "it is filled in by "+program)}}
}

func (l listing) inner() script.Inner { return script.Inner{Partial: l.partial, Below: l.below} }

// mostFilled bounds the commands made from one template. Past it, or past
// script.MaxSize in all, the arguments count as unknown.
const mostFilled = 1000

// fill puts the items in place of a marker: all at once for a batch, or else one to a command.
func (l listing) fill(template []script.Word, marker string, batch bool) (found []script.Inner) {
	if last := len(template) - 1; batch && last >= 0 {
		return runs(append(template[:last:last], l.items...), l.inner())
	}
	text := join(template, " ").Text
	if marker == "" || !strings.Contains(text, marker) {
		return runs(template, script.Inner{})
	}
	size := len(l.items)*len(text) + strings.Count(text, marker)*len(join(l.items, "").Text)
	if len(l.items) > mostFilled || size > script.MaxSize {
		l = unlisted("a list that is too long to follow")
	}
	for _, item := range l.items {
		argv, inner := make([]script.Word, len(template)), l.inner()
		for i, word := range template {
			switch {
			case word.Text == marker:
				argv[i] = item
			case l.below && strings.HasPrefix(word.Text, marker) && !strings.Contains(word.Text, " "):
				// {}/build and {}.bak lie somewhere below the folder.
				argv[i], inner.Partial = item, true
			default:
				argv[i] = replace(word, marker, item)
			}
		}
		found = append(found, runs(argv, inner)...)
	}
	return found
}

func replace(word script.Word, marker string, item script.Word) script.Word {
	at := strings.Index(word.Text, marker)
	if at < 0 {
		return word
	}
	word.Glob = ""
	if item.Glob != "" {
		word.Glob = strings.ReplaceAll(word.Text, marker, item.Glob)
	}
	word.Text = strings.ReplaceAll(word.Text, marker, item.Text)
	word.Empty = append(word.Empty[:len(word.Empty):len(word.Empty)], item.Empty...)
	if word.Unknown != "" {
		word.Known = min(word.Known, at)
	} else if item.Unknown != "" {
		word.Unknown, word.Known = item.Unknown, at+item.Known
	}
	return word
}
