package effect

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

// Consent is the requests that a yes to a command was about.
type Consent struct {
	covers func(Effect) bool
	// once says that the text does not name the target. The first then becomes the only one, which taken has.
	once  bool
	taken string
}

// Cover reports whether a consent covers every effect of a request, and returns what is then left of it.
func (c Consent) Cover(effects []Effect) (Consent, bool) {
	for _, e := range effects {
		if e.Unreadable || c.covers == nil || !c.covers(e) {
			return c, false
		}
		if !c.once {
			continue
		}
		if e.several || c.taken != "" && c.taken != e.Identity {
			return c, false
		}
		// Nothing else is like a request without an identity.
		c.taken = cmp.Or(e.Identity, "used up")
	}
	return c, len(effects) > 0
}

// Command is one that the analysis found.
type Command struct {
	Program string
	Args    []string
	// Unsure counts the words of Args from the first that is not known. Those stand as written.
	Unsure int
	// Read returns a file of the command's folder, or nil.
	Read func(name string) []byte
}

// client is a program whose command line says which requests it makes.
type client struct {
	// programs has spaces between. values are its options that take one.
	programs, values string
	describe         func(commandLine) []Consent
}

// Described returns what a yes to a command covers.
func Described(command Command) []Consent {
	for _, c := range clients {
		if among(command.Program, c.programs) {
			if line := parse(command, c.values); !line.has("--dry-run --dryrun --help") {
				return c.describe(line)
			}
		}
	}
	return nil
}

// commandLine is a command's words, sorted into options and operands.
type commandLine struct {
	Command
	options  fields
	operands []string
}

func parse(command Command, values string) commandLine {
	line := commandLine{Command: command}
	for i := 0; i < len(command.Args); i++ {
		word := command.Args[i]
		name, value, joined := strings.Cut(word, "=")
		switch {
		case len(word) < 2 || word[0] != '-':
			line.operands = append(line.operands, word)
			continue
		case word[1] != '-':
			// Short options run together, up to the first that takes a value.
			for name, value = word[:2], word[2:]; value != "" && !among(name, values); name, value = "-"+value[:1], value[1:] {
				line.options = append(line.options, field{path: []string{name}})
			}
			joined = value != ""
		}
		if !joined && among(name, values) && i+1 < len(command.Args) {
			i++
			value = command.Args[i]
		}
		line.options = append(line.options, field{[]string{name}, value})
	}
	return line
}

func (l commandLine) has(options string) bool {
	return slices.ContainsFunc(l.options, func(f field) bool { return among(f.path[0], options) && f.value != "false" })
}

// value is the last that one of the options was given.
func (l commandLine) value(options string) (value string) {
	for _, f := range l.options {
		if among(f.path[0], options) {
			value = f.value
		}
	}
	return value
}

// after returns the operands that follow a subcommand.
func (l commandLine) after(subcommands string) (rest []string, found bool) {
	at := slices.IndexFunc(l.operands, func(word string) bool { return among(word, subcommands) })
	return l.operands[at+1:], at >= 0
}

var unknownPart = lazy.Regexp("\\$\\([^)]*\\)|\\$\\{[^}]*\\}|\\$\\w+|`[^`]*`")

// pattern is a regular expression for a word, in which what is not known stands for one part of a path.
func (l commandLine) pattern(word string) string {
	if l.Unsure == 0 {
		return regexp.QuoteMeta(word)
	}
	parts := unknownPart().Split(word, -1)
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	return strings.Join(parts, `[^/?]+`)
}

// matcher tests whole texts. A pattern that does not compile, as with bytes that are no UTF-8, matches none.
func matcher(pattern string) func(string) bool {
	compiled, err := regexp.Compile(`(?s)^(?:` + pattern + `)$`)
	return func(text string) bool { return err == nil && compiled.MatchString(text) }
}

// goesTo reports whether a request is for the server of an address that a command gives. Without one, any is.
// A registry's name stands for any server but the public ones, unless it is theirs.
func (r *Request) goesTo(address string) bool {
	if !strings.Contains(address, "://") {
		isPublic := at("upload.pypi.org crates.io registry.npmjs.org registry.yarnpkg.com rubygems.org")
		return address == "" || among(address, "pypi crates-io") || !isPublic(r)
	}
	parsed, err := url.Parse(address)
	return err == nil && strings.TrimSuffix(strings.ToLower(parsed.Host), ":443") == r.site()
}

// pathAndQuery is decoded, so that it does not matter which characters a client escapes.
// It is "" if servers may read it differently.
func (r *Request) pathAndQuery() string {
	if !hasPlainPath(r) {
		return ""
	}
	return decoded(r.URL.RequestURI())
}

func decoded(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
