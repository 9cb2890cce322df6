// Package dirmove lets commands rename folders on an overlay.
//
// Without privileges, overlayfs refuses with EXDEV to rename a folder that has a
// part in a lower layer. So each rename is held by seccomp, such a folder is
// rebuilt in the upper layer, and the kernel goes on with the call. Nothing here
// grants or refuses anything: it has only the rights that the caller has.
//
// No single call can replace such a folder, so a rebuild is made whole in another
// way: see journal.
package dirmove

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/notify"
	"github.com/parcai/parcai/executor/internal/protocol"
)

// Listener answers renames.
type Listener struct {
	overlays []*overlay
	claims   claims
	buffer   [unix.PathMax]byte
}

// Assist adds the handlers of renames.
func Assist(handlers notify.Handlers, overlays []protocol.ShownOverlay) *Listener {
	l := &Listener{}
	for _, shown := range overlays {
		l.overlays = append(l.overlays, adopt(shown))
	}
	for _, number := range slices.Concat(plainRename, []uint32{unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2}) {
		handlers[number] = l.handle
	}
	return l
}

// Busy reports whether a folder is being rebuilt, perhaps for a caller just killed.
func (l *Listener) Busy() bool { return l.claims.any() }

func (l *Listener) handle(call notify.Call) {
	r, ok := readRename(call, l.buffer[:])
	if !ok {
		call.Answer(0)
		return
	}
	go l.assist(r, call)
}
