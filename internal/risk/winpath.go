package risk

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// windows judges a Windows path by its text alone.
func (j judge) windows(s occurrence, word, full script.Word) (judgement, string) {
	name := word.Text
	if hasDrive(full.Text) && !hasDrive(name) && !strings.HasPrefix(name, `\`) {
		name = strings.TrimRight(strings.TrimSuffix(full.Text, "/"+name), `\/`) + `\` + name
	}
	found := judgement{Finding: Finding{Verdict: Review, Message: "this " + s.Does + " " + name, Targets: []string{name}}}
	local := !strings.Contains(name, ":") && !strings.HasPrefix(name, `\\`)
	if local && s.call.Dialect == script.PowerShell {
		// PowerShell takes a backslash for a slash on any system, so this can reach real files.
		found.covers = []string{everything}
	}
	switch {
	case s.discards():
		return found, ""
	case full.Unknown != "":
		found.Details = []string{"the path is not known beforehand: " + full.Unknown}
		return found, ""
	case local && !strings.HasPrefix(name, `\`):
		here := path.Clean(slashed(full.Text))
		if s.Partial {
			return found, j.vitalInPart(here)
		}
		if !s.Recursive && !strings.HasSuffix(name, "*") && within(j.Project, here) {
			return found, ""
		}
		return found, j.vital(here)
	}
	return found, windowsVital(name)
}

func hasDrive(name string) bool {
	return len(name) >= 2 && name[1] == ':' && 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z' && (len(name) == 2 || name[2] == '\\' || name[2] == '/')
}

func isWindowsPath(name string, dialect script.Dialect) bool {
	if dialect.IsWindows() {
		// This takes in C:name, and PowerShell's drives such as HKLM:.
		first, _, _ := strings.Cut(name, "/")
		return strings.Contains(name, `\`) || strings.Contains(first, ":")
	}
	return hasDrive(name) || strings.HasPrefix(name, `\\`)
}

// slashed writes a Windows path with slashes, and without the wildcards that mean all of a folder.
func slashed(name string) string {
	name = strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "//?/")
	for _, all := range []string{"/*.*", "/*"} {
		if folder, found := strings.CutSuffix(name, all); found {
			return folder + "/"
		}
	}
	return name
}

// windowsVital is vital for an absolute Windows path.
func windowsVital(name string) string {
	if isDevice(name) {
		return "a device"
	}
	name = strings.ToLower(slashed(name))
	if share, found := strings.CutPrefix(name, "//"); found {
		if strings.Count(path.Clean(share), "/") < 2 {
			return "a whole network share"
		}
		return ""
	}
	if strings.HasPrefix(name, "hklm:") {
		return "a system path"
	}
	if hasDrive(name) {
		name = "/" + name[2:]
	}
	if !path.IsAbs(name) {
		return ""
	}
	switch parts := strings.Split(path.Clean(name)[1:], "/"); {
	case parts[0] == "":
		return "a whole drive"
	case parts[0] == "users" && len(parts) == 2:
		return "a home folder"
	case parts[0] == "windows" && len(parts) > 1 && parts[1] == "temp":
		return ""
	case parts[0] == "users" && len(parts) == 1, slices.Contains(windowsFolders, parts[0]):
		return "a system path"
	}
	return ""
}

// inPOSIXFolder reads the backslashes of a Windows shell's path as slashes, unless it starts on a drive.
func inPOSIXFolder(word, dir script.Word, dialect script.Dialect) script.Word {
	first, _, _ := strings.Cut(word.Text, "/")
	if dialect.IsWindows() && path.IsAbs(dir.Text) && !strings.HasPrefix(first, `\`) && !strings.Contains(first, ":") {
		word.Text, word.Glob = strings.ReplaceAll(word.Text, `\`, "/"), strings.ReplaceAll(word.Glob, `\\`, "/")
	}
	return word
}
