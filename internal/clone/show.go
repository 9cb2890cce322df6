package clone

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/mask"
	"github.com/parcai/parcai/internal/diff/patch"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Shown is the one step of a query, with fakes in place of its secrets.
type Shown struct {
	Summary
	past       *Past
	changes    []history.Change
	notApplied map[string]bool
}

// Show reads the step that the query names.
func (p *Past) Show() (*Shown, error) {
	step := p.steps[0]
	contents, err := p.contents(step)
	if err != nil {
		return nil, err
	}
	all, notApplied := contents.All(), unapplied(step, contents)
	p.learnSecrets(all)
	changes := p.picked(all)
	slices.SortStableFunc(changes, func(a, b history.Change) int { return relpath.Compare(p.full(a.Place), p.full(b.Place)) })
	return &Shown{p.summarize(step, changes, notApplied), p, changes, notApplied}, nil
}

// Redact takes the secrets that are known out of a step's label.
func (p *Past) Redact(label string) string { return secrets.Redact(label, nil, p.vault.Secrets()) }

// learnSecrets reads the host's secret files and those of a step, whose values any other file may repeat.
// One that cannot be masked teaches nothing, and is not shown.
func (p *Past) learnSecrets(changes []history.Change) {
	host := p.sides[p.project][1]
	p.masked = map[string][]byte{}
	for _, name := range mask.Find(p.project, slices.Collect(maps.Keys(p.named)), nil) {
		p.named[name] = true // It may be the target of a link.
		if content, err := host.Version(name).Bytes(secrets.MaxFileSize); err == nil {
			_, _ = p.mask("(host)/"+name, content)
		}
	}
	for _, change := range changes {
		if change.Root != "" && p.isSecretFile(change.Place) {
			_, _ = p.concealed(change, HostSide)
			_, _ = p.concealed(change, CloneSide)
		}
	}
}

// mask learns the secrets in a version of a secret file, under a name that no other has.
func (p *Past) mask(name string, content []byte) ([]byte, error) {
	masked, err := p.vault.MaskFile(name, content)
	if err != nil {
		return nil, fmt.Errorf("it cannot be masked: %w", err)
	}
	p.masked[blob.Sum(content)] = masked
	return masked, nil
}

func (p *Past) isSecretFile(place history.Place) bool {
	if name, inside := relpath.Within(p.project, place.Full()); inside {
		return p.named.MayCover(name) || secrets.IsSecretFile(name)
	}
	return secrets.IsSecretFile(filepath.Base(place.Path))
}

// concealed returns the version before a change (HostSide) or after it, with fakes for its secrets.
func (p *Past) concealed(change history.Change, side Side) (patch.Version, error) {
	const maxSearched = 64 << 20
	version := change.After
	if side == HostSide {
		version = change.Before
	}
	shown, err := p.raw(change.Place, version)
	isSecret := version.Stamp.Type == nofollow.File && p.isSecretFile(change.Place)
	switch {
	case errors.Is(err, blob.ErrDamaged) && p.steps[0].Dropped:
		return shown, history.ErrNotKept
	case err != nil || shown.Mode == 0 || !isSecret && len(p.vault.Secrets()) == 0:
		return shown, err
	case shown.Size > maxSearched:
		return shown, errors.New("it is too large to be searched for secrets")
	}
	file, err := shown.Open()
	if err != nil {
		return shown, err
	}
	defer file.Close()
	content := make([]byte, shown.Size)
	if _, err := io.ReadFull(file, content); err != nil {
		return shown, err
	}
	if isSecret {
		content, err = p.mask(fmt.Sprintf("(%d)%s", side, change.Full()), content)
	} else if masked, isCopy := p.masked[blob.Sum(content)]; isCopy {
		content = p.vault.Conceal(masked)
	} else {
		content = p.vault.Conceal(content)
	}
	shown.Size, shown.Open = int64(len(content)), history.ContentOf(content)
	return shown, err
}

// Stream writes the patch. What it cannot show, and what `git apply` would refuse, is named in a comment.
func (s *Shown) Stream(w io.Writer) error {
	named := ""
	for _, change := range s.changes {
		if !change.Before.Stamp.HasContent() && !change.After.Stamp.HasContent() {
			continue
		}
		var err error
		line := change.Line().Shown(s.past.project)
		if change.Root == "" || s.past.isPlain(change.Place) {
			err = s.writeChange(w, change)
		} else if line != named {
			named = line
			_, err = fmt.Fprintf(w, "# %s changed, and is shown only when named\n", termsafe.Name(line))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isPlain reports whether a place is one that `git apply` takes, or was named all the same.
func (p *Past) isPlain(place history.Place) bool {
	if folder := p.gitFolderOf(place); folder != "" {
		return slices.ContainsFunc(p.Paths, func(name string) bool {
			return relpath.Holds(folder, name) || folder == p.gitDir && name == filepath.Join(p.project, gitdir.Name)
		})
	}
	return relpath.Holds(p.project, place.Full()) || namesOutside(p.Paths, p.project)
}

func (s *Shown) writeChange(w io.Writer, change history.Change) error {
	name, reason := change.Shown(s.past.project), s.past.withheld(change.Place)
	if s.notApplied[change.Full()] {
		if _, err := fmt.Fprintf(w, "# step %d did not apply %s, and changed it only in the sandbox\n", s.ID, termsafe.Name(name)); err != nil {
			return err
		}
	}
	if reason == nil {
		before, beforeErr := s.past.concealed(change, HostSide)
		after, afterErr := s.past.concealed(change, CloneSide)
		reason = cmp.Or(beforeErr, afterErr)
		if reason == nil {
			return patch.Write(w, patch.File{Path: name, SHA256: s.past.sha256}, before, after)
		}
	}
	verb := "changed"
	if !change.Before.Stamp.HasContent() {
		verb = "added"
	} else if !change.After.Stamp.HasContent() {
		verb = "deleted"
	}
	_, err := fmt.Fprintf(w, "# step %d %s %s, which is not shown: %s\n", s.ID, verb, termsafe.Name(name), termsafe.Line(reason.Error()))
	return err
}

// StreamVersion writes the file at the query's one path as the step found it (HostSide) or left it.
// A side that lacks the file is empty.
func (s *Shown) StreamVersion(w io.Writer, side Side) error {
	p := s.past
	i := slices.IndexFunc(s.changes, func(change history.Change) bool { return p.full(change.Place) == p.Paths[0] })
	if i < 0 {
		return problem.New("step %d did not change %s", s.ID, p.Paths[0]).Hint("`parcaictl show %d` names what it changed", s.ID)
	}
	version, err := p.concealed(s.changes[i], side)
	if err = cmp.Or(p.withheld(s.changes[i].Place), err); err != nil {
		return problem.New("step %d's version of %s is not shown: %w", s.ID, s.changes[i].Shown(p.project), err)
	}
	return streamVersion(w, version)
}
