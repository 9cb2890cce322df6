package risk

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/parcai/parcai/internal/risk/script"
)

// The bounds of reading and expanding recipes, SQL and git's settings, in bytes.
const (
	// Each command of the text has a share, so that a large build hides nothing after it.
	workPerCommand = 2 * script.MaxSize
	workInAll      = 4 * workPerCommand
	// workPerLook is the price of opening a file or a folder.
	workPerLook = 2048
	maxListed   = 1000
)

// textFiles is the script.Files of one request.
type textFiles struct {
	files *files
	// written has the text of the files that the command itself writes.
	written     map[string]script.Word
	work, limit int
}

// renew gives the next command its share.
func (t *textFiles) renew() { t.limit = min(t.work+workPerCommand, workInAll) }

func (t *textFiles) Spend(work int) bool {
	t.work = min(t.work+work, t.limit)
	return t.work < t.limit
}

func (t *textFiles) Read(name string) (script.File, bool) {
	if !t.Spend(workPerLook) {
		return script.File{Cut: true}, true
	}
	if text, found := t.written[path.Clean(name)]; found {
		t.Spend(len(text.Text))
		return script.File{Text: plainText([]byte(text.Text))}, text.Text != ""
	}
	if t.files.view == nil {
		return script.File{}, false
	}
	// Links are followed on an account of their own, which leaves the judge its looks.
	links := files{view: t.files.view}
	data, found := t.files.view.Read(links.resolve(name, true), script.MaxSize+1)
	t.Spend(len(data))
	return script.File{Text: plainText(data), Cut: len(data) > script.MaxSize}, found
}

func (t *textFiles) List(name string) (names []string) {
	if t.files.view == nil || !t.Spend(workPerLook) {
		return nil
	}
	links := files{view: t.files.view}
	for _, entry := range t.files.view.List(links.resolve(name, true), maxListed) {
		t.Spend(len(entry.Name))
		names = append(names, entry.Name)
	}
	slices.Sort(names)
	return names
}

// plainText undoes what editors on Windows do to a file.
func plainText(data []byte) string {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		// What is malformed is replaced, and is no error.
		data, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(data)
	}
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
}
