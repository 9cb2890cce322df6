//go:build unix

package executor

import (
	"maps"
	"os"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/plan"
)

// HoldRenames makes sure that no folder of an overlay from Mount is in pieces, until
// ReleaseRenames. To rename one that came from the host, a supervisor has to rebuild
// it. This waits for a rebuild that is under way, and undoes one that was cut short.
func (h *Holder) HoldRenames() error {
	for name, journal := range h.openJournals() {
		var stat unix.Stat_t
		err := wire.Control(journal, func(fd int) error {
			if unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) != nil {
				defer h.attend(nil)()
				if err := unix.Flock(fd, unix.LOCK_EX); err != nil {
					return os.NewSyscallError("flock", err)
				}
			}
			return unix.Fstat(fd, &stat)
		})
		if err == nil && stat.Size > 0 {
			_, err = h.call(protocol.HolderRequest{Op: protocol.Recover, Overlay: plan.Overlay{Name: name}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ReleaseRenames lets the renames go on that HoldRenames has kept waiting.
func (h *Holder) ReleaseRenames() {
	for _, journal := range h.openJournals() {
		_ = wire.Control(journal, func(fd int) error { return unix.Flock(fd, unix.LOCK_UN) })
	}
}

func (h *Holder) openJournals() map[string]*os.File {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.journals)
}

// openJournal needs h.mu.
func (h *Holder) openJournal(o plan.Overlay) error {
	if h.journals[o.Name] != nil {
		return nil
	}
	journal, err := protocol.OpenJournal(o)
	if err == nil {
		h.journals[o.Name] = journal
	}
	return err
}

// closeJournal needs h.mu.
func (h *Holder) closeJournal(name string) {
	if journal := h.journals[name]; journal != nil {
		// A child that is being started would keep the lock for a moment.
		_ = wire.Control(journal, func(fd int) error { return unix.Flock(fd, unix.LOCK_UN) })
		journal.Close()
		delete(h.journals, name)
	}
}
