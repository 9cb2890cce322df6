package plan

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/plan/toolconf"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// settings is the user's settings as a sandbox gets them. The real files are
// never shown, because they can hold tokens.
type settings struct {
	// files go in the private home, by name.
	files    map[string][]byte
	pointers []pointer
	// hooks and certificates are shown, since the copies name them.
	hooks, certificates []string
	// needs are paths that only a grant can show.
	needs []need
	// unusable are files that no tool would find with sandbox-exec.
	unusable []need
	notices  []problem.Notice
	// copied are the real paths of the files that have a copy.
	copied []string
	// hadLogin names the files whose copy lacks a credential.
	hadLogin []string
}

// pointer says how to lead a tool to a copy, where it would not look by itself.
type pointer struct {
	// variables name a place, which is usual, in the home, without them.
	variables []string
	usual     string
	// name is the file in that place, or "" if the place is the file.
	name string
	// copy is the place in the private home.
	copy string
}

type settingsReader struct {
	*settings
	in      Input
	host    *host
	secrets secrets
	home    string
	cleaner toolconf.Cleaner
	// cleaned is by a file's name, since some are copied to two places.
	cleaned map[string][]byte
}

func (in Input) settings(h *host) *settings {
	all := in.readSettings(h, false)
	if len(all.certificates) > 0 && in.everyoneTrustsCA() {
		return in.readSettings(h, true)
	}
	return all
}

// readSettings leaves out the settings that name certificates, if the bundle takes their place.
func (in Input) readSettings(h *host, bundled bool) *settings {
	noProxy := in.Policy.Filtered() || in.Policy.NoNetwork
	return remember(h.settings, strconv.FormatBool(noProxy)+strconv.FormatBool(bundled)+strconv.FormatBool(in.Fake != nil), func(string) *settings {
		r := settingsReader{settings: &settings{files: map[string][]byte{}}, in: in, host: h, home: usableHome(h, in.Home), cleaned: map[string][]byte{}}
		if !in.Policy.Toolchains || r.home == "" {
			return r.settings
		}
		r.secrets, r.cleaner = findSecrets(h, in), toolconf.Cleaner{NoProxy: noProxy, CanWrite: r.canCache, Getenv: in.Getenv}
		if bundled {
			r.cleaner.Trusted = func(name string) bool { _, f := h.resolve(in.expand(name)); return f.exists && f.mode.IsRegular() }
		}
		r.noteIndexVariables()
		r.copyAboveProject()
		for _, file := range settingsFiles {
			if (in.Capabilities.OwnPaths || !file.macOnly) && (in.Fake != nil || !file.logins) {
				r.copyFile(file)
			}
		}
		r.copyGit()
		for _, name := range r.cleaner.Certificates {
			r.certificates = append(r.certificates, r.in.expand(name))
		}
		return r.settings
	})
}

func (r *settingsReader) canCache(path string) bool {
	return !r.in.Capabilities.OwnPaths && (within(path, r.in.Home) || within(path, r.home)) ||
		slices.ContainsFunc(r.in.Policy.RW, func(grant policy.Path) bool { return within(path, grant.Path) })
}

func (in Input) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return in.Home + "/" + rest
	}
	return path
}

// copyFile gives a copy the name that the file has in the home, where it can.
func (r *settingsReader) copyFile(file settingsFile) {
	var moved string
	for _, variable := range file.variables {
		moved = cmp.Or(moved, r.in.expand(r.in.Getenv(variable)))
	}
	place := cmp.Or(moved, filepath.Join(r.home, file.usual))
	if !filepath.IsAbs(place) || moved == "" && file.usual == "" {
		return
	}
	to := file.spare
	if inHome := relativeToHome(place, r.home, r.in.Home); inHome != "" && file.name != "" || to == "" {
		to = cmp.Or(inHome, ".")
	}
	name := filepath.Join(place, file.name)
	if !r.copy(name, filepath.Join(to, file.name), file.clean) {
		return
	}
	if file.logins && len(r.files[filepath.Join(to, file.name)]) == 0 {
		delete(r.files, filepath.Join(to, file.name))
		return
	}
	p := pointer{file.variables, file.usual, file.name, to}
	if r.in.Capabilities.OwnPaths && file.macPointer != "" {
		p = pointer{variables: []string{file.macPointer}, copy: filepath.Join(to, file.name)}
	}
	if p.variables != nil {
		r.pointers = append(r.pointers, p)
	} else if r.in.Capabilities.OwnPaths && file.tool != "" {
		r.unusable = append(r.unusable, need{name, file.tool})
	}
}

// copyAboveProject copies what tools look for in every folder on the way up from the project.
func (r *settingsReader) copyAboveProject() {
	files := inheritedFiles
	if name := r.in.Getenv("YARN_RC_FILENAME"); name != "" && filepath.Base(name) == name {
		files = append(slices.Clip(files), settingsFile{name: name, tool: "yarn", clean: toolconf.YAML})
	}
	for folder := filepath.Dir(r.in.Project); !hostpath.IsRoot(folder); folder = filepath.Dir(folder) {
		for _, file := range files {
			name := filepath.Join(folder, file.name)
			if path, f := r.host.resolveIn(folder, file.name); !f.exists || r.secrets.hide(path) {
				continue
			}
			switch {
			case r.in.Capabilities.OwnPaths && folder == r.home:
			case r.in.Capabilities.OwnPaths:
				r.unusable = append(r.unusable, need{name, file.tool})
			case within(folder, r.home):
				r.copy(name, name[len(r.home)+1:], file.clean)
			default:
				r.needs = append(r.needs, need{name, file.tool + " goes without the settings in it"})
			}
		}
	}
}

// copy reports whether there is a cleaned copy of a file.
func (r *settingsReader) copy(name, to string, format toolconf.Format) bool {
	if within(name, r.in.Project) {
		return false
	}
	if cleaned, done := r.cleaned[name]; done {
		r.files[to] = cleaned
		return true
	}
	data, path := r.read(name)
	if data == nil {
		return false
	}
	lost, logins := r.cleaner.Logins, fileLogins{settingsReader: r, file: name, count: map[string]int{}}
	if r.in.Fake != nil && !commandsCanChange(r.in, r.host, name) { // Or a command could choose where a login goes.
		r.cleaner.Stand, r.cleaner.Keyring = logins.stand, func(host string) string { return r.keyringToken(name, host) }
	}
	cleaned, err := r.cleaner.Clean(format, data)
	r.cleaner.Stand, r.cleaner.Keyring = nil, nil
	if err != nil {
		r.leaveOut(name, err)
		return false
	}
	r.cleaned[name] = cleaned
	if len(logins.unswappable) > 0 {
		name += " (" + logins.unswappable[0] + ")"
	}
	if r.cleaner.Logins > lost && !slices.Contains(r.hadLogin, name) {
		r.hadLogin = append(r.hadLogin, name)
	}
	r.files[to], r.copied = cleaned, append(r.copied, path)
	return true
}

func (r *settingsReader) leaveOut(name string, cause error) {
	r.notices = append(r.notices, problem.Notice{
		Message: "the settings in " + termsafe.Name(name) + " do not apply in the sandbox: " + termsafe.Line(cause.Error()),
		Hint:    "correct that file; parcai passes on only what it can read and clear of credentials",
	})
}

// read returns a file and its real path, or nil if it is missing, denied or cannot be passed on.
func (r *settingsReader) read(name string) ([]byte, string) {
	if !filepath.IsAbs(name) {
		return nil, ""
	}
	path, f := r.host.resolve(name)
	if !f.exists || path == os.DevNull || r.isDenied(path) {
		return nil, ""
	}
	var cause error
	base := filepath.Base(name)
	switch s, hidden := r.secrets.covering(path); {
	case hidden && (s.name != filepath.Join(r.home, base) || base != ".npmrc" && base != ".netrc"):
		cause = errors.New("it is " + s.rule())
	case !within(path, r.in.Project) && r.host.followsLink(name, func(link string) bool { return within(link, r.in.Project) }):
		cause = errors.New("a link in the project chooses where it leads")
	case !f.isOrdinary() || r.host.read(path) == nil:
		cause = errors.New("it is not a readable file of at most 1 MiB")
	default:
		return r.host.read(path), path
	}
	r.leaveOut(name, cause)
	return nil, ""
}

// isDenied asks the policy itself, since secrets names no denial of what is protected too.
func (r *settingsReader) isDenied(path string) bool {
	if s, hidden := r.secrets.covering(path); !hidden || !s.protected() {
		return hidden
	}
	return slices.ContainsFunc(r.in.Policy.Deny, func(denial policy.Path) bool { return withinAny(path, r.host.placesOf(denial.Path)) })
}

// addNamedBySettings shows the hooks and certificates that the copies name.
func (b *builder) addNamedBySettings() {
	all := b.in.settings(b.host)
	for _, name := range all.certificates {
		path, _ := b.host.resolve(name)
		if pem := b.host.read(path); bytes.Contains(pem, []byte("CERTIFICATE-----")) && !bytes.Contains(pem, []byte("PRIVATE KEY-----")) {
			b.addTool(ReadOnly, name, RoleSettings)
		}
	}
	for _, folder := range all.hooks {
		b.addHooks(folder)
	}
}

// pointAtCopies returns the variables without which a tool would miss its copy.
// Where the sandbox shows the user's real file, the tool reads that.
func (s sandbox) pointAtCopies(in Input, env []string, home string) (variables []string) {
	for _, p := range in.settings(s.host).pointers {
		var place string
		for _, variable := range p.variables {
			place = cmp.Or(place, environ.Get(env, variable))
		}
		if place == "" && p.usual != "" {
			place = filepath.Join(home, p.usual)
		}
		copied := filepath.Join(s.privateHome(), p.copy)
		path, f := s.resolve(filepath.Join(place, p.name))
		if m := s.plan.MountAt(path); f.exists && m.showsHost() || path == filepath.Join(copied, p.name) {
			continue
		}
		for _, variable := range p.variables {
			variables = append(variables, variable+"="+copied)
		}
	}
	return variables
}
