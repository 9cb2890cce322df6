package risk

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/risk/script"
)

// The bounds of counting, for a whole report.
const (
	maxCounted   = 100_000
	maxCountTime = 100 * time.Millisecond
	maxNamed     = 5
)

// loss is the existing paths that an effect reaches.
type loss struct {
	occurrence
	paths []string
	// wholeHome says that it takes in all of the home.
	wholeHome bool
}

// counter says what would be lost.
type counter struct {
	Request
	files    *files
	left     int
	deadline time.Time
	// atStake is the paths of all the losses that will be described.
	atStake []string
	answers map[string]listing
}

func newCounter(request Request) *counter {
	return &counter{Request: request, files: &files{view: request.View}, left: maxCounted, deadline: time.Now().Add(maxCountTime), answers: map[string]listing{}}
}

func (c *counter) spent() bool { return c.left <= 0 || time.Now().After(c.deadline) }

// describe returns the details of a loss, and the first files that git cannot restore.
func (c *counter) describe(l loss) (details, names []string) {
	if c.View == nil || len(l.paths) == 0 {
		return nil, nil
	}
	var t tally
	var own []string
	closed, present := 0, 0
	for _, name := range l.paths {
		own = append(own, c.realAt(name)...)
		roots := []string{name}
		if c.View.Place(name) == Closed {
			roots = c.writableBelow(name)
			if len(roots) == 0 {
				closed++
			}
		}
		for _, root := range roots {
			if kind, exists := c.View.Type(root); exists {
				present++
				c.count(l.occurrence, root, kind, &t)
			}
		}
	}
	switch {
	case closed == len(l.paths):
		return []string{"it is out of the sandbox's reach, so nothing there would change"}, nil
	case present == 0:
		details = []string{"it does not exist now"}
		if place := c.View.Place(l.paths[0]); place != Clone && place != Real {
			details = []string{"the sandbox has nothing there"}
		}
	case l.Harm != script.DiscardHistory:
		details = t.withHistory(l.occurrence)
	}
	if l.wholeHome && c.View.Place(c.Home) != Real {
		details = append(details, "that is the sandbox's view: your real files are out of its reach, but for any listed as real")
	}
	if len(own) > 0 {
		details = append(details, "your real files are changed, not a copy: "+some(own, len(own)))
	}
	return details, t.names
}

// writableBelow lists the outermost places under a closed folder where a write is kept.
func (c *counter) writableBelow(folder string) []string {
	var roots []string
	for _, root := range slices.Sorted(slices.Values(append([]string{c.Project, c.Home}, c.Real...))) {
		covered := slices.ContainsFunc(roots, func(outer string) bool { return within(root, outer) })
		if root != folder && within(root, folder) && !covered && c.View.Place(root) != Closed {
			roots = append(roots, root)
		}
	}
	return roots
}

func (c *counter) count(s occurrence, name string, kind fs.FileMode, t *tally) {
	repository := ""
	if place := c.View.Place(name); place == Clone || place == Real {
		repository = c.files.repository(name)
	}
	switch {
	case s.Harm == script.DiscardHistory:
	case s.discards():
		c.countDiscarded(s, name, repository, t)
	case kind.IsDir() && !s.Recursive && !s.Partial:
	default:
		if within(name, path.Join(repository, ".git")) {
			repository, t.records = "", len(repository) > 0
		}
		c.countTree(s, name, kind, repository, t)
		t.history, t.records = t.history || t.records, false
	}
}

// countTree counts the files at a path. The repository is "" where none would be left to restore them.
func (c *counter) countTree(s occurrence, name string, kind fs.FileMode, repository string, t *tally) {
	if !kind.IsDir() {
		c.countFile(s, name, repository, t)
		return
	}
	if path.Base(name) == ".git" && s.Harm != script.Reassign {
		t.history = true
		return
	}
	if c.spent() {
		t.cut = true
		return
	}
	entries := c.View.List(name, c.left)
	c.left -= len(entries)
	t.cut = t.cut || c.left <= 0
	// Hidden names come last, so that the files that get named are the user's and not git's.
	dot := func(e Entry) int { return len(e.Name) - len(strings.TrimPrefix(e.Name, ".")) }
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(dot(a)-dot(b), strings.Compare(a.Name, b.Name)) })
	if !s.Partial && slices.ContainsFunc(entries, func(e Entry) bool { return e.Name == ".git" && e.Type.IsDir() }) {
		repository = ""
	}
	for _, entry := range entries {
		child := path.Join(name, entry.Name)
		switch place := c.View.Place(child); {
		case place != Closed && (place != Scratch || c.View.Place(name) == Scratch):
			if entry.Name != ".git" || !s.Partial {
				c.countTree(s, child, entry.Type, repository, t)
			}
		case entry.Type.IsDir():
			for _, root := range c.writableBelow(child) {
				if kind, exists := c.View.Type(root); exists {
					c.count(s, root, kind, t)
				}
			}
		}
	}
}

func (c *counter) countFile(s occurrence, name, repository string, t *tally) {
	if t.records && s.Harm != script.Reassign {
		return
	}
	t.files++
	if s.Harm != script.Reassign && !c.restorable(name, repository, t) {
		t.lose(c.shorten(name))
	}
}

func (c *counter) countDiscarded(s occurrence, name, repository string, t *tally) {
	dropped, known := c.dropped(s, repository)
	t.unsure = t.unsure || !known
	var names []string
	for _, file := range dropped {
		if full := path.Join(repository, file); within(full, name) {
			names = append(names, c.shorten(full))
		}
	}
	slices.Sort(names)
	for _, file := range names {
		t.files++
		t.lose(file)
	}
}

// repository returns the nearest folder at or above a path that has a .git, or "".
func (f *files) repository(name string) string {
	for ; len(name) > 1 && len(name) <= maxPath; name = path.Dir(name) {
		if _, found := f.kind(path.Join(name, ".git")); found {
			return name
		}
	}
	return ""
}

func relative(name, folder string) string { return strings.TrimPrefix(name, folder+"/") }

func (c *counter) shorten(name string) string { return relative(name, c.Project) }
