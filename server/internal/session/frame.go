package session

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const maxCwd = 4096

// Frame is what makes a series of scripts feel like one person's shell. The daemon
// writes its text, so that the script which the gate judges is the one that runs.
type Frame struct {
	// StartupFile is read first.
	StartupFile string
	// ReportCwd asks for Run.TakeCwd.
	ReportCwd bool
}

func (r *Run) frame(script *string, frame Frame) (*string, error) {
	if script == nil || frame == (Frame{}) {
		return script, nil
	}
	shown := r.view.plan
	// The blank keeps the script from being an option.
	text := "eval " + shellword.Quote(" "+*script)
	if frame.StartupFile != "" {
		file, err := filepath.EvalSymlinks(frame.StartupFile)
		if err != nil || shown.MountAt(file).Kind != plan.ReadOnly {
			return nil, problem.New("the sandbox does not show the start-up file %s read-only", termsafe.Name(frame.StartupFile)).
				Hint("keep it out of the project, and out of `rw` and `deny`")
		}
		text = ". " + shellword.Quote(file) + " >/dev/null 2>&1 </dev/null; " + text
	}
	for _, mount := range shown.Mounts {
		if frame.ReportCwd && mount.Role == plan.RoleTemporary && shown.MountAt(mount.Target).Role == plan.RoleTemporary {
			name := ".parcai-cwd-" + rand.Text()
			r.cwdFile = filepath.Join(mount.Source, name)
			text += " && { { command pwd -P >| " + shellword.Quote(filepath.Join(mount.Target, name)) + "; } 2>/dev/null || :; }"
			break
		}
	}
	return &text, nil
}

// TakeCwd returns the folder in which the script ended, if it told.
func (r *Run) TakeCwd() []byte {
	if r.cwdFile == "" {
		return nil
	}
	defer os.Remove(r.cwdFile)
	temporary, err := nofollow.Open(filepath.Dir(r.cwdFile))
	if err != nil {
		return nil
	}
	defer temporary.Close()
	// The command may have put a link or a pipe there.
	line, _ := readPlainFile(temporary, filepath.Base(r.cwdFile), maxCwd)
	if folder, whole := bytes.CutSuffix(line, []byte("\n")); whole {
		return folder
	}
	return nil
}

// readPlainFile returns nothing for a name that is no regular file.
func readPlainFile(dir *nofollow.Dir, name string, limit int64) ([]byte, error) {
	stamp, _ := dir.Stat(name)
	if stamp.Type != nofollow.File {
		return nil, nil
	}
	return nofollow.Version{Dir: dir, Name: name, Stamp: stamp}.Bytes(limit)
}
