// Package push reads what a push would do from git's own request, words it, and decides
// whether an earlier yes covers it. It is pure: package remote holds the push and asks.
package push

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// Effect is what an update does to a ref.
type Effect uint8

// The effects.
const (
	// Moves is a change that may or may not drop commits. Read cannot tell, and Request.Weigh may.
	Moves Effect = iota
	Creates
	Advances
	Replaces
	Deletes
)

// Update is one ref's change. A missing object is "".
type Update struct {
	Ref      string
	Old, New gitfile.ObjectID
	Effect   Effect

	added, dropped commits
}

// DropsNothing reports an update after which the remote is sure to have all that it had.
func (u Update) DropsNothing() bool { return u.Effect == Creates || u.Effect == Advances }

// Request is what git sends to git-receive-pack ahead of the pack.
type Request struct {
	Updates []Update
	// Unreadable says that it may do anything. Updates is then empty.
	Unreadable   bool
	capabilities []string
	// shallow says that the pushing repository lacks some of its history.
	shallow bool
}

// Empty reports a request that changes nothing, as a dry run's does.
func (r Request) Empty() bool { return len(r.Updates) == 0 && !r.Unreadable }

// Deletes reports a request that deletes some ref.
func (r Request) Deletes() bool {
	return slices.ContainsFunc(r.Updates, func(u Update) bool { return u.Effect == Deletes })
}

// Branch returns the one branch that a request changes, if it changes nothing else and drops nothing.
func (r Request) Branch() (ref string, ok bool) {
	if len(r.Updates) != 1 {
		return "", false
	}
	u := r.Updates[0]
	return u.Ref, u.DropsNothing() && strings.HasPrefix(u.Ref, branches)
}

// Exact is equal only for requests that make the same changes to a remote. It is "" for one that cannot be read.
func (r Request) Exact(remote string) string {
	changes := make([]string, len(r.Updates))
	for i, u := range r.Updates {
		changes[i] = fmt.Sprintf("%q %q %q %q", remote, u.Ref, u.Old, u.New)
	}
	slices.Sort(changes)
	return strings.Join(changes, "\n")
}

// maxHead is room for the updates of some 100,000 refs.
const maxHead = 16 << 20

// Read takes a request from a stream, and leaves the pack there. head is all that it took.
// The error is the stream's own.
func Read(stream io.Reader) (request Request, head []byte, err error) {
	var taken bytes.Buffer
	for stream = io.TeeReader(stream, &taken); taken.Len() < maxHead; {
		packet, err := ReadPacket(stream)
		if errors.Is(err, ErrNoPacket) {
			break
		}
		if err != nil || packet.IsFlush() {
			return request, taken.Bytes(), err
		}
		if !request.add(packet.Text()) {
			break
		}
	}
	return Request{Unreadable: true}, taken.Bytes(), nil
}

// add reports whether it understood the line. It does not understand a signed push.
func (r *Request) add(line string) bool {
	if id, ok := strings.CutPrefix(line, "shallow "); ok {
		r.shallow = true
		return gitfile.ParseID(id) != ""
	}
	line, capabilities, _ := strings.Cut(line, "\x00")
	r.capabilities = append(r.capabilities, strings.Fields(capabilities)...)
	words := strings.Split(line, " ")
	if len(words) != 3 || !gitfile.IsRefName(words[2]) {
		return false
	}
	u := Update{Old: gitfile.ParseID(words[0]), New: gitfile.ParseID(words[1]), Ref: words[2]}
	isZero := func(id gitfile.ObjectID) bool { return strings.Trim(string(id), "\x00") == "" }
	switch {
	case u.Old == "" || len(u.Old) != len(u.New):
		return false
	case isZero(u.New):
		u.New, u.Effect = "", Deletes
	case isZero(u.Old):
		u.Old, u.Effect = "", Creates
	case strings.HasPrefix(u.Ref, tags):
		u.Effect = Replaces
	}
	r.Updates = append(r.Updates, u)
	return true
}
