package push

import (
	"bytes"
	"container/heap"
	"crypto/sha1" //nolint:gosec // git's names for its objects
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// Source returns a commit as it is stored. It is not trusted, since a command can change all that git goes by.
type Source func(gitfile.ObjectID) ([]byte, error)

// ErrMissing is a Source's error for an object that the repository does not have.
var ErrMissing = errors.New("the object is missing")

// maxSteps bounds all the walks for one push together.
const maxSteps = 200_000

// history believes only commits whose content has the hash that names them.
type history struct {
	source  Source
	commits map[gitfile.ObjectID]*commit
	steps   int
}

type commit struct {
	id      gitfile.ObjectID
	parents []gitfile.ObjectID
	time    int64
	// err says why the rest is not known.
	err error
}

func (h *history) read(id gitfile.ObjectID) ([]byte, error) {
	content, err := h.source(id)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if len(id) == sha1.Size {
		hash = sha1.New() //nolint:gosec // see above
	}
	fmt.Fprintf(hash, "commit %d\x00%s", len(content), content)
	if gitfile.ObjectID(hash.Sum(nil)) != id {
		return nil, errors.New("the commit is forged or damaged")
	}
	return content, nil
}

func (h *history) commit(id gitfile.ObjectID) *commit {
	if known := h.commits[id]; known != nil {
		return known
	}
	c := &commit{id: id}
	h.commits[id] = c
	content, err := h.read(id)
	var parsed *gitfile.Commit
	if err == nil {
		parsed, err = gitfile.ParseCommit(content)
	}
	if err != nil {
		c.err = err
		return c
	}
	_, rest, _ := bytes.Cut(content, []byte("\ncommitter "))
	_, rest, _ = bytes.Cut(rest, []byte("> "))
	seconds, _, _ := bytes.Cut(rest, []byte(" "))
	c.parents = parsed.Parents
	c.time, _ = strconv.ParseInt(string(seconds), 10, 64)
	return c
}

func (h *history) subject(id gitfile.ObjectID) string {
	content, _ := h.read(id)
	_, message, _ := strings.Cut(string(content), "\n\n")
	subject, _, _ := strings.Cut(message, "\n")
	return subject
}

// only lists the commits that tip has and the others lack, the newest first. whole is false if some could not be read.
// It goes by their dates to know when to stop, so a wrong date can add a commit to the list, and never hide one.
func (h *history) only(tip gitfile.ObjectID, others ...gitfile.ObjectID) (own []*commit, whole bool) {
	w := walk{history: h, shared: map[gitfile.ObjectID]bool{}, left: map[gitfile.ObjectID]bool{}}
	w.reach(others, true)
	w.reach([]gitfile.ObjectID{tip}, false)
	var passed []*commit
	var oldest int64
	for len(w.queue) > 0 && h.steps < maxSteps && (w.open > 0 || len(passed) > 0 && w.queue[0].time >= oldest) {
		c := heap.Pop(&w.queue).(*commit)
		w.left[c.id] = true
		if !w.shared[c.id] {
			w.open--
			if len(passed) == 0 || c.time < oldest {
				oldest = c.time
			}
			passed = append(passed, c)
		}
		w.reach(c.parents, w.shared[c.id])
	}
	whole = h.steps < maxSteps
	for _, c := range passed {
		switch {
		case w.shared[c.id]:
		case c.err != nil:
			whole = false
		default:
			own = append(own, c)
		}
	}
	return own, whole
}

type walk struct {
	*history
	queue newestFirst
	// shared has each commit that was reached, and says whether the others have it. left are those no longer queued.
	shared, left map[gitfile.ObjectID]bool
	// open counts the queued commits that are not shared.
	open int
}

func (w *walk) reach(ids []gitfile.ObjectID, shared bool) {
	for todo := append([]gitfile.ObjectID(nil), ids...); len(todo) > 0 && w.steps < maxSteps; w.steps++ {
		c := w.commit(todo[0])
		todo = todo[1:]
		was, reached := w.shared[c.id]
		w.shared[c.id] = was || shared
		switch {
		case !reached:
			heap.Push(&w.queue, c)
			if !shared {
				w.open++
			}
		case was || !shared:
		case w.left[c.id]:
			todo = append(todo, c.parents...)
		default:
			w.open--
		}
	}
}

type newestFirst []*commit

func (q newestFirst) Len() int           { return len(q) }
func (q newestFirst) Less(i, j int) bool { return q[i].time > q[j].time }
func (q newestFirst) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *newestFirst) Push(c any)        { *q = append(*q, c.(*commit)) }

func (q *newestFirst) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
