package sign

import (
	"bytes"
	"slices"

	"github.com/parcai/parcai/internal/lazy"
)

// maxObject is far more than any commit or tag that a person writes.
const maxObject = 1 << 20

const (
	objectID = `(?:[0-9a-f]{40}|[0-9a-f]{64})`
	person   = `[^<>\n]*<[^<>\n]*> -?\d+ [+-]\d+`
	// Further headers, such as encoding and mergetag, whose values go on in lines that begin with a space.
	moreHeaders = `(?:[a-z][a-z0-9-]* [^\n]*\n(?: [^\n]*\n)*)*`
)

var (
	commitHeader = lazy.Regexp(`^tree ` + objectID + `\n(?:parent ` + objectID + `\n)*author ` + person + `\ncommitter ` + person + `\n` + moreHeaders + `\n`)
	tagHeader    = lazy.Regexp(`^object ` + objectID + `\ntype (?:commit|tree|blob|tag)\ntag [^\s]+\ntagger ` + person + `\n\n`)
)

// kindOf returns "commit" or "tag", or "" for all that the user's key must not sign.
func kindOf(payload []byte) string {
	switch {
	case len(payload) > maxObject || bytes.ContainsRune(payload, 0):
		return ""
	case commitHeader().Match(payload):
		return "commit"
	case tagHeader().Match(payload):
		return "tag"
	}
	return ""
}

// withSignature puts a signature into a commit as git does: last among the headers.
func withSignature(commit, signature []byte) []byte {
	const sha1Line = len("tree ") + 40
	name := "gpgsig "
	if bytes.IndexByte(commit, '\n') > sha1Line {
		name = "gpgsig-sha256 "
	}
	end := bytes.Index(commit, []byte("\n\n")) + 1
	folded := bytes.ReplaceAll(bytes.TrimSuffix(signature, []byte("\n")), []byte("\n"), []byte("\n "))
	return slices.Concat(commit[:end], []byte(name), folded, []byte("\n"), commit[end:])
}
