package secrets

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/sys/statefile"
)

func loadKey(dir string) ([]byte, error) {
	const size = 32
	path := filepath.Join(dir, "key")
	var key []byte
	switch err := statefile.Read(path, &key); {
	case errors.Is(err, fs.ErrNotExist):
		key = make([]byte, size)
		rand.Read(key)
		return key, statefile.WriteDurably(path, key)
	case err != nil:
		return nil, err
	case len(key) != size:
		return nil, fmt.Errorf("%s is damaged", path)
	}
	return key, nil
}

// ledger remembers the fakes that were issued, so that one is still known for
// a fake when its real value is gone. When full, it drops the oldest.
type ledger struct {
	path   string // "" for one that is not stored
	budget int    // in bytes
	fakes  []string
	index  matcher
}

// ledgerEntryCost is roughly what a fake takes in memory beside its bytes.
const ledgerEntryCost = 128

func openLedger(path string, budget int) (*ledger, error) {
	l := &ledger{path: path, budget: budget}
	var fakes []string
	if err := statefile.Read(path, &fakes); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	l.add(fakes)
	return l, nil
}

func (l *ledger) add(fakes []string) {
	l.fakes = append(l.fakes, fakes...)
	for _, fake := range fakes {
		l.index.add(fake, "")
	}
}

// shortMark is the record of a short fake, which counts only under its key.
func shortMark(key, fake string) string { return "\x00short\x00" + key + "\x00" + fake }

// record stores fakes before anybody sees them.
func (l *ledger) record(fakes []string, inUse func(fake string) bool) error {
	fresh := slices.DeleteFunc(slices.Clone(fakes), l.index.has)
	if len(fresh) == 0 {
		return nil
	}
	slices.Sort(fresh)
	fresh = slices.Compact(fresh)
	if l.path == "" {
		l.add(fresh)
		return nil
	}
	size := 0
	for _, fake := range slices.Concat(l.fakes, fresh) {
		size += len(fake) + ledgerEntryCost
	}
	kept := l.fakes
	if size > l.budget {
		kept = slices.DeleteFunc(slices.Clone(kept), func(fake string) bool {
			if size <= l.budget/2 || inUse(fake) {
				return false
			}
			size -= len(fake) + ledgerEntryCost
			return true
		})
	}
	all := slices.Concat(kept, fresh)
	if err := statefile.WriteDurably(l.path, all); err != nil {
		return err
	}
	if len(kept) < len(l.fakes) {
		l.fakes, l.index, fresh = nil, matcher{}, all
	}
	l.add(fresh)
	return nil
}
