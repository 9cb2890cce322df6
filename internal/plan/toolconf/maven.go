package toolconf

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"
)

// element has no attributes, since Maven's settings give none a meaning.
type element struct {
	XMLName  xml.Name
	Text     string     `xml:",chardata"`
	Children []*element `xml:",any"`
}

// Maven cleans a settings.xml or a toolchains.xml.
func Maven(c *Cleaner, text string) ([]byte, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(label string, rest io.Reader) (io.Reader, error) {
		if encoding, _ := ianaindex.IANA.Encoding(label); encoding != nil && !utf8.ValidString(text) {
			return encoding.NewDecoder().Reader(rest), nil
		}
		return rest, nil
	}
	var root element
	if err := decoder.Decode(&root); err != nil {
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			return nil, errLine(syntax.Line - 1)
		}
		return nil, errors.New("it is not XML")
	}
	c.element("", &root)
	out, err := xml.MarshalIndent(root, "", "  ")
	return append(out, '\n'), err
}

// element cleans e, and reports whether it stays.
func (c *Cleaner) element(parent string, e *element) (kept bool) {
	name := e.XMLName.Local
	e.XMLName.Space, e.Text = "", strings.TrimSpace(e.Text)
	switch {
	case len(e.Children) > 0:
		e.Text = ""
		e.Children = slices.DeleteFunc(e.Children, func(child *element) bool { return !c.element(name, child) })
		return !c.leavesOutTable(name)
	case parent == "properties" && strings.HasSuffix(name, ".login"):
		e.Text = variable("login", e.Text)
	case parent == "properties":
		e.Text = variable(name, e.Text)
	default:
		e.Text, kept = c.Setting(name, e.Text)
		return kept
	}
	return true
}
