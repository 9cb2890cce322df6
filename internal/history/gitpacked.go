package history

import (
	"path"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Git packs refs by itself from time to time. A step that changed only loose ones is then restated
// as a change to the files that hold them now, so that it can be reversed like any other.

// refName returns the name of a loose ref that lies beside a packed-refs file.
func (g Ground) refName(place Place) (name string, found bool) {
	name, found = relpath.Within(path.Dir(g.Full()), place.Full())
	return name, found && gitfile.IsRefName(name)
}

// notePacked keeps what packed-refs says of the loose refs that a step changed or stands on.
func (g *Ground) notePacked(contents Contents, packed []byte) {
	values := gitfile.PackedRefs(packed)
	g.Packed = map[string]string{}
	note := func(place Place) {
		if name, found := g.refName(place); found && values[name] != "" {
			g.Packed[name] = values[name]
		}
	}
	for _, change := range contents.Real {
		note(change.Place)
	}
	for _, ground := range contents.Grounds {
		note(ground.Place)
	}
}

// repacking is one repository's packed refs at a step, and now.
type repacking struct {
	*Reversal
	step      uint64
	contents  *Contents
	ground    *Ground
	now       map[string]string
	inView    map[string]*Change
	unpacking map[string]bool
}

// restatePacked refuses a step whose refs have other values by now.
func (r *Reversal) restatePacked(step uint64, contents *Contents) error {
	for i := range contents.Grounds {
		ground := &contents.Grounds[i]
		makesRepository := func(change Change) bool {
			return change.Full() == path.Join(path.Dir(ground.Full()), gitHead) && !change.Before.Stamp.Exists()
		}
		if lastGitName(ground.Path) != packedRefs || !r.wants(ground.Place) || slices.ContainsFunc(contents.Real, makesRepository) {
			continue
		}
		now, err := r.planned(ground.Place, ground.Version)
		if err != nil || now.Equal(ground.Version) {
			continue // checkGit looks again.
		}
		packed, err := r.plannedBytes(ground.Place, maxRealBytes)
		if err != nil {
			continue
		}
		p := repacking{r, step, contents, ground, gitfile.PackedRefs(packed), map[string]*Change{}, map[string]bool{}}
		if err := p.restate(now, packed); err != nil {
			return err
		}
	}
	return nil
}

func (p repacking) restate(now Version, packed []byte) error {
	for i, change := range p.contents.View {
		p.inView[change.Full()] = &p.contents.View[i]
	}
	for i, ground := range p.contents.Grounds {
		if err := p.follow(ground.Place, &p.contents.Grounds[i].Version); err != nil {
			return err
		}
	}
	restages := false
	for i, change := range p.contents.Real {
		if err := p.restateRef(&p.contents.Real[i], now); err != nil {
			return err
		}
		name, _ := p.ground.refName(change.Place)
		restages = restages || p.unpacking[name] && p.inView[change.Full()] != nil
	}
	p.ground.Version = now
	if len(p.unpacking) == 0 {
		return nil
	}
	before, err := p.made([]byte(gitfile.WithoutRefs(string(packed), p.unpacking)), now)
	p.contents.Real = append(p.contents.Real, Change{p.ground.Place, before, now})
	if restages {
		p.contents.View = append(p.contents.View, Change{p.ground.Place, now.On(&Base{Version: before}), now})
	}
	return err
}

// follow replaces the version that a step left of a loose ref by the present one, if the ref's value is the same.
func (p repacking) follow(place Place, left *Version) error {
	name, isRef := p.ground.refName(place)
	if !isRef || left.Stamp.IsFolder() {
		return nil
	}
	now, err := p.planned(place, *left)
	if err != nil || now.Stamp.IsFolder() {
		return err
	}
	value := func(loose Version, packed string) string {
		if loose.Stamp.HasContent() {
			return loose.Blob.Sum
		}
		return blob.Sum([]byte(packed + "\n"))
	}
	if then := value(*left, p.ground.Packed[name]); then == "" || then != value(now, p.now[name]) {
		return p.refuseGitChange(p.step, place)
	}
	*left = now
	return nil
}

func (p repacking) restateRef(change *Change, packed Version) (err error) {
	name, isRef := p.ground.refName(change.Place)
	if !isRef || !change.Before.Stamp.HasContent() && !change.After.Stamp.HasContent() {
		return nil
	}
	if err := p.follow(change.Place, &change.After); err != nil {
		return err
	}
	staged, then := p.inView[change.Full()], p.ground.Packed[name]
	if staged != nil && staged.After.Base == nil {
		staged.After = change.After
	}
	switch {
	case change.Before.Stamp.HasContent() || then == p.now[name]:
	case then == "":
		p.unpacking[name] = true
	default:
		change.Before, err = p.made([]byte(then+"\n"), packed)
		if staged != nil && staged.Before.Base != nil {
			staged.Before.Base = &Base{Version: change.Before}
		} else if staged != nil {
			staged.Before = change.Before
		}
	}
	return err
}

// made stores a file that no step has, with the mode and owner of another.
func (r *Reversal) made(content []byte, like Version) (version Version, err error) {
	version.Stamp = like.Stamp
	version.Stamp.Type, version.Stamp.Size, version.Stamp.ModTime, version.Stamp.Inode = nofollow.File, int64(len(content)), time.Now().UnixNano(), 0
	batch := r.store.Begin(1)
	version.Blob, err = batch.PutBytes(content)
	return version, r.commit(batch, false, err)
}
