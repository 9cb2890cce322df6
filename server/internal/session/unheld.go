package session

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/clone/held"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/wholefile"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/server/internal/broker"
)

// unheldMark is a file that says that a command in place could make the project's .git, which no apply
// has then judged. It holds the git folder of that time, if any. It is the project's, and outlasts a session.
func (s *Session) unheldMark() string {
	digest := sha256.Sum256([]byte(s.Project))
	return filepath.Join(filepath.Dir(s.manager.dir), "unheld", hex.EncodeToString(digest[:8]))
}

// markUnheldGit comes before a command in place. Only a .git that exists, and is no link, is read-only there.
func (s *Session) markUnheldGit() error {
	info, err := os.Lstat(filepath.Join(s.Project, ".git"))
	mark := s.unheldMark()
	if err == nil && info.Mode()&fs.ModeSymlink == 0 || hostpath.Exists(mark) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(mark), 0o700); err != nil {
		return err
	}
	return os.WriteFile(mark, []byte(s.git.GitDir), 0o600)
}

// loadSettings gives a host git's settings, without those of a git folder that a command may have made.
func (s *Session) loadSettings(host *broker.Host) {
	mark := s.unheldMark()
	before, err := os.ReadFile(mark)
	if s.git.GitDir != "" && !errors.Is(err, fs.ErrNotExist) && string(before) != s.git.GitDir {
		host.Granted = append(slices.Clip(host.Granted), s.git.GitDir, s.git.CommonDir)
		const maxConfig = 4 << 20
		read := func() ([]byte, error) { return wholefile.Read(filepath.Join(s.git.CommonDir, "config"), maxConfig) }
		if reason := held.Reason(held.Change{Path: ".git/config", New: read}); reason != "" {
			s.notices.tell("if you have checked that file, run `rm "+shellword.QuoteIfNeeded(mark)+"` on the host",
				"the daemon passes over .git/config, which a command in place could have written: it %s", reason)
		}
	}
	host.Load(&s.pool.git.files)
}
