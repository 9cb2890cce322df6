package gitmerge

import (
	"errors"
	"maps"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// When both sides write a file at nearly one moment, its base is gone before anyone has seen it. The
// reflogs still tell where the sides parted. A ref of which they say nothing has no base, so both sides of it are kept.

// toldRefs is the base's refs as the reflogs tell them.
type toldRefs struct {
	k      *checkout
	values map[string]gitfile.Ref
	// stored is nil if none of the base's refs can be read.
	stored gitfile.Refs
}

func (t *toldRefs) All() map[string]gitfile.Ref { return t.values }

func (t *toldRefs) Update([]gitfile.RefUpdate) error { return errors.ErrUnsupported }

func (t *toldRefs) Log(name string) ([]gitfile.LogEntry, error) {
	if t.stored != nil && !t.k.isLost("logs/"+name) {
		return t.stored.Log(name)
	}
	shared, _ := t.k.splitLog(name)
	return shared, nil
}

func (k *checkout) isLost(name string) bool { return k.repo.input.Lost[k.path(name)] }

// readBase comes after the other sides.
func (k *checkout) readBase() (gitfile.Refs, error) {
	stored, err := gitfile.ReadRefs(k.repo.sides[base].dir, k.GitDir, k.repo.formats[base])
	told := &toldRefs{k: k, values: map[string]gitfile.Ref{}}
	switch {
	case k.refs[clone] == nil || k.refs[host] == nil:
		return stored, err
	case k.repo.formats[base].Reftable && (err != nil || k.isLost("reftable/tables.list")):
	case err != nil:
		return nil, err
	default:
		told.stored, told.values = stored, maps.Clone(stored.All())
	}
	for name := range k.all(clone) {
		if told.stored != nil && !k.isLost(name) {
			continue
		}
		delete(told.values, name)
		if value := k.toldValue(name); value != (gitfile.Ref{}) {
			told.values[name] = value
		}
	}
	return told, nil
}

// splitLog returns the entries of the clone's reflog that the host has too, and those after the last of them.
func (k *checkout) splitLog(name string) (shared, own []gitfile.LogEntry) {
	log, _ := k.log(clone, name)
	ofHost, _ := k.log(host, name)
	has := map[gitfile.LogEntry]bool{}
	for _, e := range ofHost {
		has[e] = true
	}
	own = log
	for i, e := range log {
		if has[e] {
			shared, own = append(shared, e), log[i+1:]
		}
	}
	return shared, own
}

func (k *checkout) toldValue(name string) gitfile.Ref {
	c, h := k.all(clone)[name], k.all(host)[name]
	shared, own := k.splitLog(name)
	switch {
	case c == h:
		return c
	case name == "HEAD":
		return k.toldHead(own)
	case len(shared) == 0:
		return gitfile.Ref{}
	case name == stash:
		return gitfile.Ref{ID: shared[len(shared)-1].New}
	case len(own) == 0:
		return c
	}
	return gitfile.Ref{ID: own[0].Old}
}

// toldHead returns where HEAD was before the clone's own entries of its log.
func (k *checkout) toldHead(own []gitfile.LogEntry) gitfile.Ref {
	now := k.all(clone)["HEAD"]
	for _, e := range own {
		if rest, moved := strings.CutPrefix(e.Message, "checkout: moving from "); moved {
			from, _, _ := strings.Cut(rest, " ")
			now = gitfile.Ref{Target: branches + from}
			if gitfile.ParseID(from) != "" {
				now.Target = ""
			}
			break
		}
	}
	if now.Target == "" && len(own) > 0 {
		now.ID = own[0].Old
	}
	return now
}
