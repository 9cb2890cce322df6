package risk

import (
	"errors"
	"io/fs"
	"path"
	"strings"
)

// memory is a View of files by path. A content of "-> x" makes a link.
type memory struct {
	files map[string]string
	own   []string
	// git has the output for each list of arguments before the pathspecs.
	git     map[string]string
	touched int
}

func (m *memory) Place(name string) Place {
	m.touched++
	switch {
	case withinAny(name, m.own):
		return Real
	case within(name, project):
		return Clone
	case within(name, home):
		return PrivateHome
	case within(name, "/tmp"):
		return Scratch
	}
	return Closed
}

func (m *memory) Type(name string) (fs.FileMode, bool) {
	if _, isLink := m.Link(name); isLink {
		return fs.ModeSymlink, true
	}
	if _, found := m.files[name]; found {
		return 0, true
	}
	for file := range m.files {
		if within(file, name) {
			return fs.ModeDir, true
		}
	}
	return 0, false
}

func (m *memory) List(folder string, limit int) []Entry {
	m.touched++
	var entries []Entry
	seen := map[string]bool{}
	for file := range m.files {
		rest, below := strings.CutPrefix(file, strings.TrimSuffix(folder, "/")+"/")
		name, _, _ := strings.Cut(rest, "/")
		if below && !seen[name] && len(entries) < limit {
			seen[name] = true
			kind, _ := m.Type(path.Join(folder, name))
			entries = append(entries, Entry{Name: name, Type: kind})
		}
	}
	return entries
}

func (m *memory) Link(name string) (string, bool) {
	m.touched++
	return strings.CutPrefix(m.files[name], "-> ")
}

func (m *memory) Read(name string, limit int) ([]byte, bool) {
	m.touched++
	text, found := m.files[name]
	return []byte(text[:min(limit, len(text))]), found
}

func (m *memory) Git(_ string, args ...string) ([]byte, error) {
	m.touched++
	query, _, _ := strings.Cut(strings.Join(args, " ")+" ", " -- ")
	if args[0] == "status" {
		query = "status"
	}
	output, found := m.git[query]
	if !found {
		return nil, errors.New("git failed")
	}
	return []byte(output), nil
}

const home, project = "/home/u", "/home/u/p"

func fixture(command string, own ...string) (Request, *memory) {
	view := &memory{
		own: own,
		files: map[string]string{
			project + "/.git/HEAD": "", project + "/$HOME/x": "", project + "/d/a b/c": "", project + "/.env": "",
			project + "/src/a.go": "", project + "/src/b.go": "", project + "/src/new.go": "", project + "/a.pyc": "",
			project + "/up":       "-> ..",
			project + "/clean.sh": "#!/usr/bin/env bash\nrm -rf \"$OUTPUT/root\"\n",
			project + "/loop.sh":  "./loop.sh\n",
			project + "/tool":     "#!/usr/bin/python3\nrm -rf /\n",
			home + "/notes":       "", "/data/keep": "", "/etc/passwd": "",
		},
		git: map[string]string{
			"status":               " M src/b.go\x00?? d/\x00?? src/new.go\x00!! .env\x00",
			"ls-files -z --others": ".env\x00src/new.go\x00",
			"ls-files -z --others --exclude-standard": "src/new.go\x00",
		},
	}
	return Request{Script: &command, Env: []string{"HOME=" + home}, Dir: project, Project: project, Home: home, Real: own, View: view}, view
}
