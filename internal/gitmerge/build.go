package gitmerge

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

func (r *repo) build() error {
	if r.refs == nil {
		return nil
	}
	shared, err := r.sharedUpdates()
	if err != nil {
		return err
	}
	recut, err := r.writeShallow()
	if err != nil {
		return err
	}
	var all []gitfile.RefUpdate
	for _, k := range r.checkouts {
		updates, err := k.privateUpdates()
		if k == r.own() {
			updates = append(updates, shared...)
		}
		if err := cmp.Or(err, k.checkIndex()); err != nil {
			return err
		}
		if err := k.build(updates); err != nil {
			return err
		}
		all = append(all, updates...)
	}
	if err := r.checkConnected(all, recut); err != nil {
		return err
	}
	return r.work.eachObject(made, func(from *nofollow.Dir, name string) error {
		return moveObject(from, name, r.sides[host].dir, path.Join(r.name, "objects"))
	})
}

func (k *checkout) build(updates []gitfile.RefUpdate) error {
	r, s := k.repo, &k.repo.sides
	switch {
	case k != r.own() && !k.together(), !k.isOn(host) && !k.isNew(), !k.isOn(base) && !k.isOn(clone):
		return nil
	case k.isNew() && r.formats[clone] != r.format:
		return errors.New("the clone has a new worktree, and stores refs in another way than the host")
	case k.isNew() || k.isRemoved():
		return k.takeAll()
	}
	err := errors.Join(k.refs[host].Update(updates), k.mergeFiles(), s.mergeConfig(k.path("config")))
	if err != nil || !k.together() {
		return err
	}
	return errors.Join(k.writeIndex(), s.mergeConfig(k.path("config.worktree")))
}

func (r *repo) sharedUpdates() ([]gitfile.RefUpdate, error) {
	own := r.own()
	updates, err := r.stashUpdates()
	if err != nil {
		return nil, err
	}
	for _, name := range changedRefs(own.all(host), r.refs.merged) {
		update := gitfile.RefUpdate{Name: name, Value: r.refs.merged[name]}
		if id := update.Value.ID; id != "" {
			asInClone := own.all(host)[name] == own.all(base)[name] && update.Value == own.all(clone)[name]
			if update.Log, err = own.newLog(name, own.all(host)[name].ID, id, asInClone); err != nil {
				return nil, err
			}
		}
		updates = append(updates, update)
	}
	return updates, nil
}

// privateUpdates changes HEAD, and the other refs that are the checkout's own.
func (k *checkout) privateUpdates() (updates []gitfile.RefUpdate, err error) {
	if !k.together() || !k.isOn(clone) || k.isRemoved() {
		return nil, nil
	}
	b, c, h := k.all(base), k.all(clone), k.all(host)
	for _, name := range changedRefs(b, c) {
		// ORIG_HEAD and its like do not keep their objects from being collected.
		isStale := c[name].ID != "" && !k.repo.graph.objects.Has(c[name].ID)
		if isPrivate(name) && name != "HEAD" && h[name] == b[name] && !isStale {
			updates = append(updates, gitfile.RefUpdate{Name: name, Value: c[name]})
		}
	}
	head := gitfile.RefUpdate{Name: "HEAD", Value: h["HEAD"]}
	if k.Merged != k.Host && k.Merged == k.Clone {
		head.Value = c["HEAD"]
	}
	head.Log, err = k.newLog("HEAD", k.Host.Commit, k.Merged.Commit, k.Host == k.Base)
	if head.Value != h["HEAD"] || len(head.Log) > 0 {
		updates = append(updates, head)
	}
	return updates, err
}

// newLog returns what a reflog gains as its ref moves. The host's never loses an entry.
func (k *checkout) newLog(name string, from, to gitfile.ObjectID, withClones bool) (added []gitfile.LogEntry, err error) {
	r := k.repo
	if withClones {
		if added, err = k.clonesLog(name); err != nil {
			return nil, err
		}
	}
	if len(added) > 0 {
		from = added[len(added)-1].New
	}
	if from != to && to != "" && (name == "HEAD" || strings.HasPrefix(name, branches)) {
		added = append(added, r.logEntry(from, to, "parcai: the work of session "+r.input.Session))
	}
	return added, nil
}

// clonesLog returns the entries that only the clone has.
func (k *checkout) clonesLog(name string) ([]gitfile.LogEntry, error) {
	known := map[gitfile.LogEntry]bool{}
	for _, side := range []int{base, host} {
		log, err := k.log(side, name)
		if err != nil {
			return nil, err
		}
		for _, e := range log {
			known[e] = true
		}
	}
	log, err := k.log(clone, name)
	isGone := func(id gitfile.ObjectID) bool { return id != "" && !k.repo.graph.objects.Has(id) }
	return slices.DeleteFunc(log, func(e gitfile.LogEntry) bool { return known[e] || isGone(e.Old) || isGone(e.New) }), err
}

func (r *repo) logEntry(from, to gitfile.ObjectID, message string) gitfile.LogEntry {
	name, email := r.user("")
	return gitfile.LogEntry{Old: from, New: to, Name: name, Email: email, Time: time.Now().Unix(), Message: message}
}

// isPartial reports a repository that fetches its files' content only when that is needed.
func (r *repo) isPartial() bool {
	settings := r.config[host]
	if r.own().isNew() {
		settings = r.config[clone]
	}
	return slices.ContainsFunc(settings, func(s gitfile.Setting) bool {
		return s.Section == "remote" && s.Key == "promisor" || s.Name() == "extensions.partialclone"
	})
}

func (k *checkout) checkIndex() error {
	if !k.together() {
		return nil
	}
	partial := k.repo.isPartial()
	for _, e := range k.index.brought {
		if len(e.ID) != k.repo.format.IDSize() || !isWorkPath(strings.TrimSuffix(e.Path, "/")) {
			return fmt.Errorf("the clone's index is damaged at %q", e.Path)
		}
		if e.IsFile() && !partial && !k.repo.graph.objects.Has(e.ID) {
			return fmt.Errorf("the content that the clone has staged for %q is missing", e.Path)
		}
	}
	return nil
}

// checkConnected has git find every object to which the updates lead. What the host's refs lead
// to is taken for whole, unless its history is now cut elsewhere.
func (r *repo) checkConnected(updates []gitfile.RefUpdate, recut bool) error {
	var ids []string
	for _, u := range updates {
		if id := u.Value.ID; id != "" && (u.Name == "HEAD" || strings.HasPrefix(u.Name, branches)) && r.graph.commit(id) == nil {
			return fmt.Errorf("the clone's %q leads to %s, which is missing or is no commit", u.Name, id)
		}
		ids = append(ids, u.Value.ID.String())
		for _, e := range u.Log {
			ids = append(ids, e.New.String())
		}
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return id == "" })
	if len(ids) == 0 && !recut {
		return nil
	}
	for _, id := range tipsOf(r.own().all(host)) {
		if recut {
			ids = append(ids, id.String())
		} else if r.graph.objects.Has(id) {
			ids = append(ids, "^"+id.String())
		}
	}
	args := []string{"rev-list", "--quiet", "--stdin", "--objects"}
	if r.isPartial() {
		args = append(args, "--missing=allow-any")
	}
	if _, err := r.work.run(strings.NewReader(lines(ids)), args...); err != nil {
		return fmt.Errorf("cannot confirm that the clone's commits are whole: %w", err)
	}
	return nil
}
