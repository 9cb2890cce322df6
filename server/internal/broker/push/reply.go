package push

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/parcai/parcai/internal/gitfile"
)

// Reply listens to what git-receive-pack says: first where its refs stand, and then which updates it took.
// The zero value is ready. It keeps nothing of what it does not understand.
type Reply struct {
	mu sync.Mutex
	// outer is the stream, and report its data band.
	outer, report splitter
	size          int
	branches      Branches
	listed        bool
	taken         map[string]bool
	reported      func(taken map[string]bool)
}

// Write never fails, as the stream is git's and not its own.
func (r *Reply) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outer.split(data, func(packet Packet) {
		const dataBand, lastBand = 1, 3
		switch payload := packet[lengthSize:]; {
		case r.taken == nil:
			r.list(packet)
		case len(payload) > 0 && payload[0] == dataBand:
			r.report.split(payload[1:], r.note)
		case len(payload) == 0 || payload[0] > lastBand:
			r.note(packet)
		}
	})
	return len(data), nil
}

func (r *Reply) list(packet Packet) {
	line, _, _ := strings.Cut(packet.Text(), "\x00")
	id, ref, _ := strings.Cut(line, " ")
	r.size += len(packet)
	switch {
	case r.listed, r.size > maxHead:
	case packet.IsFlush():
		// Over https, one comes before the refs.
		r.listed = r.branches != nil
	case gitfile.ParseID(id) != "":
		if r.branches == nil {
			r.branches = Branches{}
		}
		if strings.HasPrefix(ref, branches) {
			r.branches[ref] = gitfile.ParseID(id)
		}
	}
}

func (r *Reply) note(packet Packet) {
	verdict, ref, _ := strings.Cut(packet.Text(), " ")
	if _, sent := r.taken[ref]; sent && verdict == "ok" {
		r.taken[ref] = true
	}
	if verdict == "unpack" {
		r.taken[""] = true
	}
	if packet.IsFlush() && r.taken[""] && r.reported != nil {
		r.reported(r.taken)
		r.reported = nil
	}
}

// Branches returns the remote's, or nil until it has listed them all. The receiver may be nil.
func (r *Reply) Branches() Branches {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.listed {
		return nil
	}
	return r.branches
}

// Await says that a request is being sent. rejected gets the part that the remote turns down, if any, before git hears of it.
func (r *Reply) Await(request Request, rejected func(Request)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.taken = map[string]bool{}
	for _, u := range request.Updates {
		r.taken[u.Ref] = false
	}
	r.reported = func(taken map[string]bool) {
		request.Updates = slices.DeleteFunc(slices.Clone(request.Updates), func(u Update) bool { return taken[u.Ref] })
		if len(request.Updates) > 0 {
			rejected(request)
		}
	}
}

// splitter finds the packets in a stream that comes in pieces.
type splitter struct {
	pending []byte
	broken  bool
}

func (s *splitter) split(data []byte, each func(Packet)) {
	if s.broken {
		return
	}
	for s.pending = append(s.pending, data...); ; {
		packet, err := ReadPacket(bytes.NewReader(s.pending))
		if err != nil {
			s.broken = errors.Is(err, ErrNoPacket)
			return
		}
		s.pending = s.pending[len(packet):]
		each(packet)
	}
}
