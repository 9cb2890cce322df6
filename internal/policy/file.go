package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	maxFileSize = 256 << 10
	// maxBrackets bounds the parser's recursion.
	maxBrackets = 4096
)

// readFile returns a file's bytes, or none if it is absent. A repository chooses
// what its file links to, so that one is never followed.
func readFile(path string, followLink bool) ([]byte, error) {
	file, err := os.OpenFile(path, readFlags|noFollow, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if errors.Is(err, syscall.ELOOP) && followLink {
		file, err = os.OpenFile(path, readFlags, 0)
	}
	name := termsafe.Name(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, problem.New("%s is a link to a missing file", name).Hint("correct the link, or remove it")
	case errors.Is(err, syscall.ELOOP) && !followLink:
		return nil, problem.New("%s is a link", name).Hint("replace it with a regular file")
	case err != nil:
		return nil, problem.New("cannot read %s: %w", name, withoutPath(err)).Hint("make it a readable file, or remove it")
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, problem.New("%s is not a regular file", name).Hint("replace it with one, or remove it")
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, problem.New("cannot read %s: %w", name, withoutPath(err))
	}
	if len(data) > maxFileSize {
		return nil, problem.New("%s is larger than %d KiB", name, maxFileSize>>10).Hint("shorten it")
	}
	return data, nil
}

// parse returns a file's top value. A file of only space and comments is null.
func parse(path string, data []byte) (node, error) {
	name := termsafe.Name(path)
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return node{}, problem.New("cannot read %s: %w", name, err).Hint("save it as UTF-8")
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return node{}, problem.New("%s holds NUL bytes, so it is not UTF-8 text", name).Hint("save it as UTF-8")
	}
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		return node{}, problem.New("%s has more than %d lists and objects", name, maxBrackets).Hint("shorten it")
	}
	// A comment ends only at a line feed. After a lone CR it would swallow keys.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = append(bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), '\n')
	top := node{file: name, text: text, value: hujson.Value{Value: hujson.Literal("null")}}
	if hujson.Extra(text).IsValid() {
		return top, nil
	}
	if top.value, err = hujson.Parse(text); err != nil {
		return node{}, syntaxError(name, text, err)
	}
	return top, nil
}

// syntaxError restates the parser's error without the literal that it quotes,
// which may be a secret.
func syntaxError(name string, text []byte, err error) error {
	line, column := 1, 1
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
	cause := err
	if inner := errors.Unwrap(err); inner != nil {
		cause = inner
	}
	message := cause.Error()
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		line = 1 + bytes.Count(bytes.TrimRight(text, "\n"), []byte("\n"))
		message = "the file ends before a quote, bracket or comment is closed"
	case strings.HasPrefix(message, `invalid literal: "`):
		message = `a string has a line break, a tab or an unknown \ escape in it`
	case strings.HasPrefix(message, "invalid literal"):
		message = "a word without quotes is not true, false, null or a number"
	}
	return problem.New("%s:%d: %s", name, line, termsafe.Line(message)).
		Hint(`the file is JSON, with "double quotes"; // comments and trailing commas are fine`)
}
