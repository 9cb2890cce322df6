package gitmerge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

func (g *graph) treeOf(id gitfile.ObjectID) (gitfile.TreeEntry, error) {
	if id == "" {
		return gitfile.TreeEntry{}, nil
	}
	c := g.commit(id)
	if c == nil {
		return gitfile.TreeEntry{}, cmp.Or(g.err, fmt.Errorf("the commit %s is missing", id))
	}
	return gitfile.TreeEntry{ID: c.Tree, IsTree: true}, nil
}

// list returns nothing for what is no tree.
func (g *graph) list(tree gitfile.TreeEntry) (entries map[string]gitfile.TreeEntry, err error) {
	if !tree.IsTree {
		return nil, nil
	}
	if known, ok := g.trees[tree.ID]; ok {
		return known, nil
	}
	if entries, err = g.objects.Tree(tree.ID); err == nil {
		g.trees[tree.ID] = entries
	}
	return entries, err
}

// entry returns what a commit has at a path, or the zero value.
func (g *graph) entry(id gitfile.ObjectID, path string) (gitfile.TreeEntry, error) {
	found, err := g.treeOf(id)
	for name := range strings.SplitSeq(path, "/") {
		if err != nil {
			break
		}
		var entries map[string]gitfile.TreeEntry
		entries, err = g.list(found)
		found = entries[name]
	}
	return found, err
}

func (g *graph) paths(from, to gitfile.ObjectID) ([]string, error) {
	a, errFrom := g.treeOf(from)
	b, errTo := g.treeOf(to)
	if err := cmp.Or(errFrom, errTo); err != nil {
		return nil, err
	}
	d := treeDiff{graph: g, room: 256 << 20}
	if err := d.compare("", a, b); err != nil {
		return nil, err
	}
	slices.Sort(d.found)
	return d.found, nil
}

type treeDiff struct {
	*graph
	found []string
	// room bounds the length of all paths, of which a few small trees can spell out billions.
	room int
}

func (d *treeDiff) compare(prefix string, a, b gitfile.TreeEntry) error {
	before, errA := d.list(a)
	after, errB := d.list(b)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	all := map[string]gitfile.TreeEntry{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	for name := range all {
		x, y, path := before[name], after[name], prefix+name
		d.room -= len(path)
		switch {
		case d.room < 0:
			return errors.New("the commits differ in too many paths")
		case x == y:
			continue
		case !isWorkPath(name) || strings.Contains(name, "/"):
			return fmt.Errorf("a commit has the unsafe path %q", path)
		case x.ID != "" && !x.IsTree || y.ID != "" && !y.IsTree:
			d.found = append(d.found, path)
		}
		if x.IsTree || y.IsTree {
			if err := d.compare(path+"/", x, y); err != nil {
				return err
			}
		}
	}
	return nil
}

// isWorkPath reports whether a path stays in the work tree, and out of its git folder.
func isWorkPath(path string) bool {
	return !slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return name == "" || name == "." || name == ".." || strings.EqualFold(name, ".git") || strings.Contains(name, "\x00")
	})
}
