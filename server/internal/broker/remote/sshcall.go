package remote

import (
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/problem"
)

const sshPort = 22

// sshCall is all that is kept of the arguments with which git runs ssh.
type sshCall struct {
	address
	service string
	// operation is "download" or "upload", for LFS.
	operation string
}

var (
	// A remote's uploadpack setting can put a path, or the call of a folder's broker, before the service.
	gitService = lazy.Regexp(`^(?:[^']*[ /])??(?:git[- ])?(upload-pack|receive-pack|upload-archive) '((?:[^']|'\\[!']')*)'$`)
	lfsService = lazy.Regexp(`^(git-lfs-authenticate|git-lfs-transfer) (.+) (download|upload)$`)
	plainPath  = lazy.Regexp(`^[\w./~+@-]+$`)
)

// parseSSHCall drops every option but the port.
func parseSSHCall(args []string) (call sshCall, err error) {
	var port uint64
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && err == nil {
		option := args[0]
		args = args[1:]
		switch {
		case len(args) == 0:
		case option == "-p":
			port, err = strconv.ParseUint(args[0], 10, 16)
			args = args[1:]
		case option == "-o":
			args = args[1:]
		}
	}
	var path string
	if err == nil && len(args) >= 2 {
		line := strings.Join(args[1:], " ")
		if parts := gitService().FindStringSubmatch(line); parts != nil {
			call.service, path = "git-"+parts[1], strings.NewReplacer(`'\''`, `'`, `'\!'`, `!`).Replace(parts[2])
		} else if parts := lfsService().FindStringSubmatch(line); parts != nil {
			call.service, path, call.operation = parts[1], parts[2], parts[3]
		}
	}
	if call.service == "" {
		return call, problem.New("refused: your ssh is run only for git's own transfers, and not for %.80q", strings.Join(args, " ")).
			Hint("run anything else with --escalate")
	}
	call.address = sshAddress(args[0], uint16(port), path)
	if !call.isPlain() {
		return call, problem.New("refused: %.80q is not a plain address of a repository", args[0]+":"+path).Hint("correct the remote's URL")
	}
	return call, nil
}

func (c sshCall) destination() string { return strings.TrimPrefix(c.user+"@"+c.host, "@") }

// remoteCommand is spelled as git and git-lfs spell it, since a git host reads it without a shell.
func (c sshCall) remoteCommand() string {
	path := gitfile.Quote(c.path)
	if c.operation != "" && plainPath().MatchString(c.path) {
		path = c.path
	}
	return strings.TrimSpace(c.service + " " + path + " " + c.operation)
}
