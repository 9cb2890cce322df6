package gitmerge

import (
	"bytes"
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// graph reads a repository's commits. A commit that is missing, as in a shallow clone, ends
// its line of history. Any other failure is kept in err, and voids the answers.
type graph struct {
	objects *gitfile.Objects
	commits map[gitfile.ObjectID]*commit
	trees   map[gitfile.ObjectID]map[string]gitfile.TreeEntry
	err     error
}

type commit struct {
	gitfile.Commit
	id      gitfile.ObjectID
	time    int64
	subject string
}

func newGraph() *graph {
	return &graph{objects: &gitfile.Objects{}, commits: map[gitfile.ObjectID]*commit{}, trees: map[gitfile.ObjectID]map[string]gitfile.TreeEntry{}}
}

// commit returns nil for what is missing or is no commit.
func (g *graph) commit(id gitfile.ObjectID) *commit {
	if known, ok := g.commits[id]; ok || id == "" {
		return known
	}
	g.commits[id] = nil
	text, err := g.objects.CommitText(id)
	if text != nil {
		g.commits[id], err = parseCommit(id, text)
	}
	if err != nil && !errors.Is(err, gitfile.ErrNoObject) && g.err == nil {
		g.err = fmt.Errorf("cannot read the commit %s: %w", id, err)
	}
	return g.commits[id]
}

func parseCommit(id gitfile.ObjectID, text []byte) (*commit, error) {
	const longestSubject = 200
	links, err := gitfile.ParseCommit(text)
	if err != nil {
		return nil, err
	}
	_, message, _ := bytes.Cut(text, []byte("\n\n"))
	subject, _, _ := bytes.Cut(bytes.TrimSpace(message), []byte("\n"))
	_, seconds, _ := splitSignature(header(text, "committer"))
	return &commit{*links, id, seconds, strings.ToValidUTF8(string(subject[:min(len(subject), longestSubject)]), "?")}, nil
}

// header returns the first line of a commit's header with that key, without the key.
func header(text []byte, key string) string {
	for line := range bytes.Lines(text) {
		if value, ok := bytes.CutPrefix(line, []byte(key+" ")); ok || len(line) == 1 {
			return strings.TrimSuffix(string(value), "\n")
		}
	}
	return ""
}

// splitSignature takes apart "Name <email> 1700000000 +0100".
func splitSignature(signature string) (who string, seconds int64, zone string) {
	end := strings.LastIndexByte(signature, '>') + 1
	when, zone, _ := strings.Cut(strings.TrimSpace(signature[end:]), " ")
	seconds, _ = strconv.ParseInt(when, 10, 64)
	return signature[:end], seconds, zone
}

// isAncestor counts a commit as its own ancestor.
func (g *graph) isAncestor(a, b gitfile.ObjectID) bool {
	return g.commit(a) != nil && g.commit(b) != nil && (a == b || len(g.only(a, b)) == 0)
}

// only lists the commits to which tip leads and none of the others does, tip first.
// Like git's, the list may be too long where commits are much older than their parents.
func (g *graph) only(tip gitfile.ObjectID, others ...gitfile.ObjectID) []*commit {
	if g.commit(tip) == nil {
		return nil
	}
	w := walk{graph: g, excluded: map[*commit]bool{}, waiting: map[*commit]bool{}, passed: map[*commit]bool{}}
	w.reach(tip, false)
	for _, other := range others {
		w.reach(other, true)
	}
	const patience = 64 // How many more commits are looked at, in case a clock was wrong.
	var found []*commit
	oldest, spare := int64(math.MaxInt64), patience
	for len(w.queue) > 0 && spare > 0 && !w.excluded[g.commit(tip)] {
		c := heap.Pop(&w.queue).(*commit)
		delete(w.waiting, c)
		w.passed[c] = true
		if !w.excluded[c] {
			found, oldest = append(found, c), min(oldest, c.time)
		} else if len(w.waiting) == 0 && c.time < oldest {
			spare--
		}
		for _, parent := range c.Parents {
			w.reach(parent, w.excluded[c])
		}
	}
	return slices.DeleteFunc(found, func(c *commit) bool { return w.excluded[c] })
}

// walk goes through history from the newest commit.
type walk struct {
	*graph
	queue byTime
	// excluded has each commit that was reached. waiting is those in the queue that are not excluded.
	excluded, waiting, passed map[*commit]bool
}

func (w *walk) reach(id gitfile.ObjectID, exclude bool) {
	for next := []gitfile.ObjectID{id}; len(next) > 0; {
		c := w.commit(next[0])
		next = next[1:]
		excluded, reached := w.excluded[c]
		if c == nil || excluded || reached && !exclude {
			continue
		}
		w.excluded[c], w.waiting[c] = exclude, true
		if exclude {
			delete(w.waiting, c)
		}
		if !reached {
			heap.Push(&w.queue, c)
		} else if w.passed[c] {
			next = append(next, c.Parents...)
		}
	}
}

type byTime []*commit

func (q byTime) Len() int      { return len(q) }
func (q byTime) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q byTime) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(q[j].time, q[i].time), cmp.Compare(q[i].id, q[j].id)) < 0
}

func (q *byTime) Push(c any) { *q = append(*q, c.(*commit)) }

func (q *byTime) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
