package risk

import (
	"path"

	"github.com/parcai/parcai/internal/risk/script"
)

// noteWrites keeps the few redirections that can matter, so that the others cost no look at the files.
func (w *walker) noteWrites(call script.Call, from origin) {
	if from.apart {
		return
	}
	if from.elsewhere == "" {
		w.remember(call)
	}
	for _, write := range call.Writes {
		to := write.Path
		name := enter(call.Dir, &to).Certain()
		suspect := isDevice(name)
		if from.elsewhere == "" && from.via != script.Recipe {
			suspect = suspect || silent(call) && !write.Append || len(to.Empty)+len(call.Dir.Empty) > 0 && len(w.request.Real) > 0
			suspect = suspect || !write.Append && !isHarmlessDevice(name) && (len(w.request.Real) > 0 || w.request.isSystemFile(path.Clean(name)))
		}
		if suspect && to.Text != "" {
			effect := script.Effect{Harm: script.Overwrite, Does: "overwrites", Targets: []script.Word{to}, FollowsLinks: true, Partial: write.Append}
			if write.Append {
				effect.Does = "appends to"
			}
			w.writes = append(w.writes, occurrence{Effect: effect, origin: from, call: call})
		}
	}
}

// isSystemFile leaves out the kernel's own files, which hold nothing to lose.
func (r Request) isSystemFile(name string) bool {
	return r.isSystem(name) && !within(name, "/proc") && !within(name, "/sys")
}

// silent reports whether a command is only there for its redirection.
func silent(call script.Call) bool {
	if len(call.Argv) == 0 {
		return call.Upstream == nil && (call.Dialect == script.Bash || call.Dialect == script.Zsh)
	}
	name := call.Program()
	return name == ":" || name == "true" || name == "cat" && len(call.Argv) == 2 && call.Argv[1].Text == "/dev/null"
}

// write judges a redirection. Most are left to the sandbox, which explains what it denies.
func (j judge) write(s occurrence) []judgement {
	full := enter(s.call.Dir, &s.Targets[0])
	appends := s.Partial
	s.Partial = false
	if isDevice(full.Certain()) {
		return j.effect(s)
	}
	if full.Unknown != "" || !path.IsAbs(full.Text) {
		if silent(s.call) && !appends && !hasDrive(full.Text) {
			return j.effect(s)
		}
		return nil
	}
	name := j.files.resolve(full.Text, true)
	kind, exists := j.files.kind(name)
	if len(full.Empty) > 0 && exists && j.View.Place(name) == Real {
		return j.effect(s)
	}
	if appends || isHarmlessDevice(name) || j.View != nil && (!exists || !kind.IsRegular()) {
		return nil
	}
	return j.truncation(s, name, exists)
}

// truncation judges a redirection that replaces a regular file, or may if there is no View to say.
func (j judge) truncation(s occurrence, name string, exists bool) []judgement {
	switch {
	case exists && j.isSystemFile(name):
		return []judgement{replaced(s, name, "a system path")}
	case silent(s.call):
		s.Does = "empties"
	case !exists || j.View.Place(name) != Real:
		return nil
	}
	return []judgement{replaced(s, name, "")}
}
