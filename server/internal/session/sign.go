package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"os"
	"path/filepath"
	"sync"

	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/sign"
	"github.com/parcai/parcai/store"
)

// commitSigner signs the commits that a merge makes. It remembers them, since a review and
// the apply after it make the same ones, and each signature may cost the user a touch of a key.
func (s *Session) commitSigner() func(commit []byte, wasSigned bool) ([]byte, error) {
	const mostKept = 1024
	var mu sync.Mutex
	kept := map[[sha256.Size]byte][]byte{}
	return func(commit []byte, wasSigned bool) ([]byte, error) {
		mu.Lock()
		defer mu.Unlock()
		host, id := s.signingHost(), sha256.Sum256(commit)
		switch {
		case !sign.Wanted(host.Settings, wasSigned):
			if wasSigned {
				s.notices.tell("set user.signingkey on the host to have such commits signed again", "a commit that is replayed on the host's loses its signature")
			}
			return commit, nil
		case kept[id] != nil:
			return kept[id], nil
		case len(kept) == mostKept:
			clear(kept)
		}
		signed, err := sign.Commit(cmp.Or(s.lock.ctx, context.Background()), host, commit, s.recordSignature)
		kept[id] = signed
		return signed, err
	}
}

// signingHost has the present settings, and the variables of the latest command, or else the daemon's.
func (s *Session) signingHost() *broker.Host {
	host := broker.Host{Project: s.Project, Home: os.Getenv("HOME"), Environ: os.Environ(), StateDir: hostpath.Real(filepath.Dir(s.manager.dir))}
	if s.pool.user != nil {
		host = *s.pool.user
	}
	host.Git = s.git
	s.loadSettings(&host)
	return &host
}

func (s *Session) recordSignature(use broker.Use) {
	decision := &store.NetworkDecision{Host: "this machine", Allowed: !use.Refused, Rule: use.What + " for an apply", Brokered: true}
	if !use.Refused {
		decision.Secrets = []string{use.Credential}
	}
	s.Trail.Record(store.Entry{Network: decision})
}
