package journal

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Lock is a file that keeps another program off while it exists, as git's index.lock does. It is stored.
type Lock struct{ Root, Path string }

// Locked says that the other program did not let go of a lock.
type Locked struct{ Lock }

func (l Locked) Error() string {
	return "a program is at work, or has left " + path.Join(l.Root, l.Path) + " behind"
}

// lock is a Lock, and the stage that it can be linked from.
type lock struct {
	Lock
	Stage int
}

// tokenFile is in each stage. A lock has its content from the first moment, and so is known as this transaction's.
const tokenFile = "lock"

func (t *Transaction) makeTokens() error {
	if len(t.Locks) == 0 {
		return nil
	}
	t.Token = "parcai " + rand.Text() + "\n"
	like := nofollow.Stamp{Type: nofollow.File, Mode: 0o644, Size: int64(len(t.Token)), ModTime: time.Now().UnixNano()}
	for _, stage := range t.stageDirs {
		token, err := stage.Store([]byte(t.Token), like)
		if err == nil {
			err = stage.Replace(token.Name, stage, tokenFile)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lockAll holds none while it waits, since the other program may need them to finish.
func (t *Transaction) lockAll() error {
	const patience, pause = time.Second, 5 * time.Millisecond
	for start := time.Now(); ; time.Sleep(pause) {
		var err error
		for i := 0; i < len(t.Locks) && err == nil; i++ {
			err = t.lockOne(t.Locks[i])
		}
		locked, waits := errors.AsType[Locked](err)
		if !waits {
			return err
		}
		t.unlock(func(Lock) bool { return true })
		// One that is old already would delay every command.
		theirs := t.roots[locked.Root].Version(locked.Path).Stamp
		if time.Since(start) > patience || theirs.Exists() && time.Since(time.Unix(0, theirs.ModTime)) > 5*patience {
			return locked
		}
	}
}

func (t *Transaction) lockOne(l lock) error {
	root, stage := t.roots[l.Root], t.stageDirs[l.Stage]
	err := stage.HardLink(tokenFile, root, l.Path)
	if err != nil && !errors.Is(err, fs.ErrExist) && !nofollow.IsGone(err) {
		const spare = tokenFile + "-copy"
		if err = stage.Version(tokenFile).CopyTo(stage, spare, 0o644); err == nil {
			err = stage.Move(spare, root, l.Path)
		}
		_ = stage.Unlink(spare)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return Locked{l.Lock}
	case nofollow.IsGone(err), errors.Is(err, fs.ErrPermission):
		return nil // The other program would have to change the folder first.
	}
	return err
}

// unlock removes some locks, as far as they are this transaction's.
func (t *Transaction) unlock(chosen func(Lock) bool) {
	for _, l := range slices.Backward(t.Locks) {
		root, err := t.root(l.Root)
		if err == nil && chosen(l.Lock) && t.Token != "" && string(root.ReadUpTo(l.Path, int64(len(t.Token)))) == t.Token {
			_ = root.Unlink(l.Path) // If it stays, the other program names it.
		}
	}
}

// unlockBelow comes before a folder is removed.
func (t *Transaction) unlockBelow(s step) {
	t.unlock(func(l Lock) bool { return l.Root == s.Root && relpath.Holds(s.Path, l.Path) })
}

func (t *Transaction) unlockAll() {
	t.unlock(func(Lock) bool { return true })
	if len(t.Locks) > 0 {
		_ = t.dir.Unlink(tokenFile)
	}
}
