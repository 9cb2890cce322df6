package sign

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/server/internal/broker"
)

// patience leaves a person the time to answer a dialog, or to touch a key.
const patience = 2 * time.Minute

// output is how one of the user's programs ended.
type output struct {
	stdout, stderr []byte
	code           int
}

// complaint is its last words for people.
func (o output) complaint() string {
	lines := slices.DeleteFunc(strings.Split(string(o.stderr), "\n"), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "[GNUPG:]")
	})
	if len(lines) == 0 {
		return "nothing"
	}
	// That is how gpg tells of the terminal that run names.
	return termsafe.Line(strings.Replace(strings.TrimSpace(lines[len(lines)-1]), "failed: Not a directory", "failed: nowhere to ask for the passphrase", 1))
}

func run(ctx context.Context, host *broker.Host, stdin []byte, program string, args ...string) (output, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	command, err := host.Command(ctx, program, args...)
	if err != nil {
		return output{}, err
	}
	var stdout, stderr bytes.Buffer
	// A passphrase that is typed on the command's terminal could reach the command. With no terminal named,
	// the agent would take the one that it was started on.
	command.Env, command.Stdout, command.Stderr = append(command.Env, "GPG_TTY=/dev/null/none"), &stdout, &stderr
	code, err := broker.Run(command, bytes.NewReader(stdin))
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = problem.New("%s did not end within %s", termsafe.Name(program), patience).Hint("answer its dialog, or touch your key, and try again")
	case err != nil:
		err = problem.New("%w", err).Hint("install that program, or correct git's settings")
	}
	return output{stdout.Bytes(), stderr.Bytes(), code}, err
}

// scratch writes files to a new folder that no sandbox sees, so that what was checked is what the program reads.
func scratch(host *broker.Host, files map[string][]byte) (folder string, err error) {
	if folder, err = os.MkdirTemp(filepath.Join(host.StateDir, "run"), "sign-"); err != nil {
		return "", err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
			return "", errors.Join(err, os.RemoveAll(folder))
		}
	}
	return folder, nil
}
