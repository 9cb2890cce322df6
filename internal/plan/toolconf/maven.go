package toolconf

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"

	"github.com/parcai/parcai/internal/secrets"
)

// element has no attributes, since Maven's settings give none a meaning.
type element struct {
	XMLName  xml.Name
	Text     string     `xml:",chardata"`
	Children []*element `xml:",any"`

	// stands marks a Text that is fit for the copy already.
	stands bool
}

// all returns the elements at a path below e.
func (e *element) all(path ...string) (found []*element) {
	if len(path) == 0 {
		return []*element{e}
	}
	for _, child := range e.Children {
		if child.XMLName.Local == path[0] {
			found = append(found, child.all(path[1:]...)...)
		}
	}
	return found
}

// child returns the first of that name, or an empty one that is no part of the file.
func (e *element) child(name string) *element { return append(e.all(name), &element{})[0] }

func (e *element) text() string { return strings.TrimSpace(e.Text) }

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
	c.mavenLogins(&root)
	c.element("", &root)
	out, err := xml.MarshalIndent(root, "", "  ")
	return append(out, '\n'), err
}

// mavenLogins fakes those of the servers whose address this same file gives. A pom
// can give any id any address, so a login that only a pom places is left out.
func (c *Cleaner) mavenLogins(root *element) {
	places := slices.Concat(root.all("mirrors", "mirror"), root.all("profiles", "profile", "repositories", "repository"),
		root.all("profiles", "profile", "pluginRepositories", "pluginRepository"))
	for _, server := range root.all("servers", "server") {
		id, user, password := server.child("id").text(), server.child("username"), server.child("password")
		at := slices.IndexFunc(places, func(place *element) bool { return place.child("id").text() == id })
		if at < 0 {
			continue
		}
		registry := places[at].child("url").text()
		// Only Maven can read a password in braces, with a master password that stays outside.
		if text := password.text(); text != "" && !strings.HasPrefix(text, "{") {
			if fakeUser, fakePassword, ok := c.pair(registry, user.text(), text); ok {
				user.Text, user.stands, password.Text, password.stands = fakeUser, true, fakePassword, true
			}
		}
		for _, headers := range server.all("configuration", "httpHeaders") {
			headers.Children = slices.DeleteFunc(headers.Children, func(header *element) bool {
				name, value := header.child("name"), header.child("value")
				if !secrets.IsSecretName(name.text()) && !strings.EqualFold(name.text(), "Authorization") {
					return true
				}
				fake, ok := c.token(registry, value.text())
				if ok {
					value.Text, value.stands, headers.stands = fake, true, true
				} else {
					c.Logins++
				}
				return !ok
			})
		}
	}
}

// element cleans e, and reports whether it stays.
func (c *Cleaner) element(parent string, e *element) (kept bool) {
	name := e.XMLName.Local
	e.XMLName.Space, e.Text = "", strings.TrimSpace(e.Text)
	switch {
	case len(e.Children) > 0:
		e.Text = ""
		e.Children = slices.DeleteFunc(e.Children, func(child *element) bool { return !c.element(name, child) })
		return e.stands || !c.leavesOutTable(name)
	case e.stands:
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
