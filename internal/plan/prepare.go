package plan

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	// ownFolder, in the private home, holds the shell's files, and the copies of
	// settings that cannot have their usual name.
	ownFolder = ".sandbox"
	// stampFile, in the session's folder, lists all copies. Stored sessions have it by this name.
	stampFile   = "git-identity"
	maxCopySize = 1 << 20
)

// Prepare writes what a plan needs in the session's folder. It comes before every
// command, and before the start of its sandbox.
func Prepare(in Input) error {
	if err := os.Mkdir(in.privateVarTmp(), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return problem.New("cannot make the session's /var/tmp: %w", err).Hint("free some disk space")
	}
	if in.Policy.Filtered() || in.swaps() {
		if err := writeNetworkFiles(in); err != nil {
			return err
		}
	}
	files := maps.Clone(in.settings(in.host()).files)
	files[statedir.InsideMarker] = []byte(in.StateDir)
	return writeCopies(in, files)
}

// Provided returns the SHA-256 digests, in hex, of the files that Prepare wrote to the private home, by name.
func Provided(sessionDir string) map[string]string {
	digests := map[string]string{}
	for line := range strings.SplitSeq(string(disk{}.read(filepath.Join(sessionDir, stampFile))), "\n") {
		if at := strings.LastIndexByte(line, ' '); at > 0 {
			digests[line[:at]] = line[at+1:]
		}
	}
	return digests
}

// writeCopies writes a file only when the host's has changed or the copy is missing.
// Until then a command's own edits to it last.
func writeCopies(in Input, files map[string][]byte) error {
	written := Provided(in.SessionDir)
	var stamps []byte
	var stale []string
	for name, content := range files {
		digest := hexDigest(content, sha256.Size)
		if written[name] != digest || !(disk{}).lstat(filepath.Join(in.privateHome(), name)).exists {
			stale = append(stale, name)
		}
		stamps = append(stamps, name+" "+digest+"\n"...)
		delete(written, name)
	}
	if len(stale)+len(written) == 0 {
		return nil
	}
	err := inPrivateHome(in, func(home *os.Root) error {
		for name := range written {
			_ = home.Remove(name) // The command may have put something else there.
		}
		for _, name := range stale {
			if err := replaceFile(home, name, files[name]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(in.SessionDir, stampFile), stamps, 0o600); err != nil {
		return problem.New("cannot record the session's copies of your settings: %s", termsafe.Line(err.Error())).Hint("free some disk space")
	}
	return nil
}

// inPrivateHome lets write change the private home, where commands may have
// planted links and pipes, or taken away permissions.
func inPrivateHome(in Input, write func(*os.Root) error) error {
	_ = os.Chmod(in.privateHome(), 0o700)
	home, err := os.OpenRoot(in.privateHome())
	if err == nil {
		defer home.Close()
		err = write(home)
	}
	if err != nil {
		return problem.New("cannot write to the session's private home: %s", termsafe.Line(err.Error())).
			Hint("free some disk space, or start afresh with `parcaictl session rm`")
	}
	return nil
}

// replaceFile renames new content into place, so that whatever is there is never opened.
func replaceFile(home *os.Root, name string, content []byte) error {
	if err := makeFolder(home, filepath.Dir(name)); err != nil {
		return err
	}
	if info, err := home.Lstat(name); err == nil && info.IsDir() {
		return nil // A command made it, and must not be able to stop the session that way.
	}
	temporary := name + "." + rand.Text()
	err := home.WriteFile(temporary, content, 0o600)
	if err == nil {
		err = home.Rename(temporary, name)
	}
	if err != nil {
		_ = home.Remove(temporary)
	}
	return err
}

func makeFolder(home *os.Root, name string) error {
	if name == "." {
		return nil
	}
	if err := makeFolder(home, filepath.Dir(name)); err != nil {
		return err
	}
	if info, err := home.Lstat(name); err == nil && info.IsDir() {
		return home.Chmod(name, info.Mode().Perm()|0o700)
	} else if err == nil {
		// Set aside, not removed: it is a command's work.
		if err := home.Rename(name, name+"."+rand.Text()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := home.Mkdir(name, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
