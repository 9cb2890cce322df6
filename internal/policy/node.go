package policy

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/tailscale/hujson"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// node is a value in a file, with what is needed to say where.
type node struct {
	file  string
	text  []byte
	key   string // such as "network.allowlist"; "" at the top
	value hujson.Value
}

func (n node) kind() hujson.Kind { return n.value.Value.Kind() }

func (n node) isBool() bool { return n.kind() == 't' || n.kind() == 'f' }

func (n node) with(value hujson.Value) node {
	n.value = value
	return n
}

// place is "file:line".
func (n node) place() string {
	return fmt.Sprintf("%s:%d", n.file, 1+bytes.Count(n.text[:n.value.StartOffset], []byte("\n")))
}

// blame puts the place and the key before an error. It keeps nil.
func (n node) blame(err error) error {
	if err == nil {
		return nil
	}
	if n.key == "" {
		return locate(n.place(), err)
	}
	return locate(fmt.Sprintf("%s: %q", n.place(), n.key), err)
}

var kindNames = map[hujson.Kind]string{
	'n': "null", 't': "true", 'f': "false", '"': "a string", '0': "a number", '[': "a list", '{': "an object",
}

func (n node) mismatch(want string) error {
	return n.blame(problem.New("expected %s, found %s", want, kindNames[n.kind()]).Hint("write %s there", want))
}

func (n node) boolean() (bool, error) {
	if !n.isBool() {
		return false, n.mismatch("true or false")
	}
	return n.kind() == 't', nil
}

func (n node) str() (string, error) {
	if n.kind() != '"' {
		return "", n.mismatch(`a "string"`)
	}
	text := n.value.Value.(hujson.Literal).String()
	if strings.ContainsRune(text, utf8.RuneError) {
		return "", n.blame(problem.New("a string is not valid UTF-8").Hint("save the file as UTF-8"))
	}
	return text, nil
}

func (n node) choice(choices ...string) (string, error) {
	text, err := n.str()
	if err != nil {
		return "", err
	}
	text, err = choose(text, choices)
	return text, n.blame(err)
}

func choose(text string, choices []string) (string, error) {
	if choice := fold(text); slices.Contains(choices, choice) {
		return choice, nil
	}
	return "", problem.New("unknown value %.40q", text).Hint("use one of: %s", strings.Join(choices, ", "))
}

// eachElement visits a list, which should be like example.
func (n node) eachElement(example string, visit func(node) error) error {
	list, ok := n.value.Value.(*hujson.Array)
	if !ok {
		return n.mismatch("a list such as " + example)
	}
	for _, element := range list.Elements {
		if err := visit(n.with(element)); err != nil {
			return err
		}
	}
	return nil
}

// eachString visits a list of strings.
func (n node) eachString(visit func(string) error) error {
	return n.eachElement(`["a", "b"]`, func(item node) error { return item.withString(visit) })
}

// withString visits a string, and says where an error arose.
func (n node) withString(visit func(string) error) error {
	text, err := n.str()
	if err != nil {
		return err
	}
	return n.blame(visit(text))
}

// eachMember visits an object. Names that normalise alike are refused, because
// the later one would silently replace the earlier.
func (n node) eachMember(normalise func(string) string, visit func(name string, at, value node) error) error {
	object, ok := n.value.Value.(*hujson.Object)
	if !ok {
		return n.mismatch(`an object such as {"key": ...}`)
	}
	seen := make(map[string]bool, len(object.Members))
	for _, member := range object.Members {
		at, value := n.with(member.Name), n.with(member.Value)
		name, err := at.str()
		if err != nil {
			return err
		}
		name = normalise(name)
		if seen[name] {
			return at.blame(problem.New("the key %.40q appears twice", name).Hint("merge the two into one"))
		}
		seen[name] = true
		value.key = strings.TrimPrefix(n.key+"."+name, ".")
		if err := visit(name, at, value); err != nil {
			return err
		}
	}
	return nil
}

func fold(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// nearestKey prefers a key of the same object that was meant, to one that was put in the wrong object.
func nearestKey(typed string) string {
	split := func(key string) (object, leaf string) {
		dot := strings.LastIndexByte(key, '.') + 1
		return key[:dot], key[dot:]
	}
	object, leaf := split(typed)
	// "deny" and "allow" are for paths, but are the natural words for hosts too.
	meant := strings.Replace(leaf, "deny", "block", 1)
	nearest, least := "", len(typed)+100
	for _, known := range slices.Sorted(maps.Keys(keys)) {
		knownObject, knownLeaf := split(known)
		distance := min(2*levenshtein.ComputeDistance(typed, known), 2*levenshtein.ComputeDistance(leaf, knownLeaf)+1)
		if object != "" && object == knownObject && len(meant) > 2 && strings.HasPrefix(knownLeaf, meant) {
			distance = 0
		}
		if distance < least {
			nearest, least = known, distance
		}
	}
	return nearest
}

// unknownKey names the known key that is nearest, in this object or another.
func unknownKey(at, value node) error {
	typed := termsafe.Line(value.key[:min(len(value.key), 60)])
	nearest := nearestKey(typed)
	failure := problem.New("%s: unknown key \"%s\"; the nearest known key is %q", at.place(), typed, nearest)
	if outer, inner, nested := strings.Cut(nearest, "."); nested {
		return failure.Hint("correct or remove it; that key is written %q: {%q: ...}", outer, inner)
	}
	return failure.Hint("correct or remove it")
}
