// Package service is parcaid's life under systemd and launchd: the files that
// describe it, their installation, and the daemon's side of the contract.
package service

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/parcai/parcai/deploy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statedir"
)

// Manager names a service manager.
type Manager string

// The managers.
const (
	Systemd Manager = "systemd"
	Launchd Manager = "launchd"
)

const (
	socketUnit  = "parcaid.socket"
	serviceUnit = "parcaid.service"
	label       = "dev.parcai.parcaid"
	agentFile   = label + ".plist"
)

// Native is the manager of this operating system.
func Native() Manager {
	if runtime.GOOS == "darwin" {
		return Launchd
	}
	return Systemd
}

// Service is one user's service for one state folder.
type Service struct {
	Manager Manager
	// Folder is where the manager looks for the user's files.
	Folder string
	State  statedir.Dir
}

// Locate finds the manager's folder from HOME and XDG_CONFIG_HOME.
func Locate(manager Manager, state statedir.Dir) (Service, error) {
	home := os.Getenv("HOME")
	folder := filepath.Join(home, "Library", "LaunchAgents")
	if manager == Systemd {
		config := os.Getenv("XDG_CONFIG_HOME")
		if !filepath.IsAbs(config) {
			config = "" // The specification has a relative one ignored.
		}
		folder = filepath.Join(cmp.Or(config, filepath.Join(home, ".config")), "systemd", "user")
	}
	if !filepath.IsAbs(folder) {
		return Service{}, problem.New("cannot place the service's files").Hint("set HOME to an absolute path")
	}
	return Service{Manager: manager, Folder: folder, State: state}, nil
}

// File is a service file and its place.
type File struct{ Path, Text string }

// paths lists the files. The last one names the program and the state folder.
func (s Service) paths() []string {
	if s.Manager == Launchd {
		return []string{filepath.Join(s.Folder, agentFile)}
	}
	return []string{filepath.Join(s.Folder, socketUnit), filepath.Join(s.Folder, serviceUnit)}
}

// Files returns the shipped files with the real paths in them.
func (s Service) Files(program string) ([]File, error) {
	if err := s.checkPaths(program); err != nil {
		return nil, err
	}
	fill := strings.NewReplacer(
		"ListenStream=%h/.parcai/run/parcaid.sock", "ListenStream="+noSpecifiers(s.State.Socket()),
		"ExecStart=/usr/bin/parcaid", "ExecStart="+unitProgram(program),
		"Environment=PARCAI_HOME=%h/.parcai", s.stateSetting(),
		"<string>/usr/local/bin/parcaid</string>", plistString(program),
		"<string></string>", s.stateSetting(),
	)
	var files []File
	for _, path := range s.paths() {
		shipped, err := deploy.Files.ReadFile(string(s.Manager) + "/" + filepath.Base(path))
		if err != nil {
			return nil, err
		}
		text := fill.Replace(string(shipped))
		files = append(files, File{Path: path, Text: text + s.seal(text)})
	}
	return files, nil
}

func (s Service) checkPaths(program string) error {
	unfit := func(r rune) bool {
		// Both systemd and XML refuse noncharacters.
		return unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r)
	}
	for _, each := range []struct{ path, fix string }{
		{program, "install parcaid in another folder"},
		{string(s.State), "set " + statedir.Variable + " to another folder"},
	} {
		if !utf8.ValidString(each.path) || strings.ContainsFunc(each.path, unfit) {
			return problem.New("a service file cannot hold %q, which has a control character or is not UTF-8 text", each.path).Hint("%s", each.fix)
		}
	}
	if limit := map[Manager]int{Systemd: 107, Launchd: 103}[s.Manager]; len(s.State.Socket()) > limit {
		return problem.New("the socket's path %s is longer than the %d bytes that a service can listen on", s.State.Socket(), limit).
			Hint("set %s to a shorter path", statedir.Variable)
	}
	return nil
}

func (s Service) stateSetting() string {
	if s.Manager == Launchd {
		return plistString(string(s.State))
	}
	return "Environment=" + unitWord(statedir.Variable+"="+string(s.State))
}

// seal is a file's last line. It tells an untouched file from one that holds someone's work.
func (s Service) seal(text string) string {
	words := fmt.Sprintf("Written by `parcaictl service install`, which leaves it alone once edited: %.8x", sha256.Sum256([]byte(text)))
	if s.Manager == Launchd {
		return "<!-- " + words + " -->\n"
	}
	return "# " + words + "\n"
}

func (s Service) sealed(text string) bool {
	body := text[:max(0, len(text)-len(s.seal("")))]
	return text == body+s.seal(body)
}

func plistString(text string) string { return "<string>" + html.EscapeString(text) + "</string>" }

func noSpecifiers(text string) string { return strings.ReplaceAll(text, "%", "%%") }

func unitWord(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(noSpecifiers(text)) + `"`
}

// unitProgram starts with a colon, which keeps systemd from expanding variables.
func unitProgram(program string) string {
	if strings.ContainsAny(program, `"'\`) {
		// systemd takes these in an argument, but not in the program's path.
		return `:/bin/sh -c 'exec "$0" "$@"' ` + unitWord(program)
	}
	return unitWord(":" + program)
}
