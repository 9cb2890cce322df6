// Package links checks that the manual's links lead somewhere.
package links

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	checkout = os.DirFS("../..")

	fenced      = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	// mention is how a hint, a man page or a comment names a page.
	mention = regexp.MustCompile(`(?:^|[^\w/])(docs/[a-z-]+\.md(?:#[\w-]+)?)`)
)

func TestLinksInPagesLeadSomewhere(t *testing.T) {
	pages, _ := fs.Glob(checkout, "docs/*.md")
	if len(pages) == 0 {
		t.Fatal("docs has no page")
	}
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			target := path.Join(path.Dir(page), match[1])
			if strings.HasPrefix(match[1], "#") {
				target = page + match[1]
			}
			follow(t, page, target)
		}
	}
}

func TestPagesThatTheProgramsNameExist(t *testing.T) {
	err := fs.WalkDir(checkout, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case path.Ext(file) == ".go" && !strings.HasSuffix(file, "_test.go"):
			for _, match := range mention.FindAllStringSubmatch(read(t, file), -1) {
				follow(t, file, match[1])
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func follow(t *testing.T, from, target string) {
	t.Helper()
	file, anchor, _ := strings.Cut(target, "#")
	if _, err := fs.Stat(checkout, file); err != nil {
		t.Errorf("%s links to %s, which does not exist", from, file)
		return
	}
	if anchor != "" && !slices.Contains(anchors(prose(t, file)), anchor) {
		t.Errorf("%s links to %s, which has no heading for #%s", from, file, anchor)
	}
}

// anchors spells a page's headings as GitHub does.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

// prose returns a page without its code blocks.
func prose(t *testing.T, page string) string { return fenced.ReplaceAllString(read(t, page), "") }

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := fs.ReadFile(checkout, file)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
