package plan

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// coverMaskedFiles puts a masked copy over each secret file that a mount shows from the host, or closes
// the file where there are no mounts. To grant the file itself is to ask for the real one.
func (b *builder) coverMaskedFiles() {
	for _, path := range slices.Sorted(maps.Keys(b.in.MaskedFiles)) {
		outer, shown := b.mounts.at(path)
		if !shown || !outer.showsHost() || outer.Private || b.grants[path].Kind == Writable {
			continue
		}
		m := Mount{Kind: ReadOnly, Target: path, Source: b.in.MaskedFiles[path], Role: RoleMasked}
		if b.in.Capabilities.OwnPaths {
			m.Kind, m.Source = Hidden, path
		}
		b.mounts[path] = m
	}
}

// maskedFile explains a failure to change or read a file that coverMaskedFiles has covered.
func (e explainer) maskedFile(name string) problem.Notice {
	path, _ := e.resolve(name)
	m := e.plan.MountAt(path)
	if m.Role != RoleMasked {
		return problem.Notice{}
	}
	notice := problem.Notice{
		Message: termsafe.Name(name) + " is a masked copy that cannot be changed, since the real file holds credentials",
		Hint:    "change it in the clone, with --apply in place of --in-place or --rw; --rw " + shellWord(name) + " gives the real file",
	}
	if m.Kind == Hidden {
		notice.Message = termsafe.Name(name) + " is hidden: it holds credentials, and sandbox-exec can show a masked copy only in the clone"
		notice.Hint = "use --apply in place of --in-place, or " + e.in.UnmaskHint("NAME")
	}
	return notice
}

// maskedBeside explains a failure to rename a temporary file, which is all that sed names, over a masked one.
func (e explainer) maskedBeside(temporary string, lower errorLine) problem.Notice {
	beside := slices.DeleteFunc(slices.Sorted(maps.Keys(e.in.MaskedFiles)), func(path string) bool { return filepath.Dir(path) != filepath.Dir(temporary) })
	if !lower.says("rename") || len(beside) == 0 {
		return problem.Notice{}
	}
	// Backward, so that .env.local comes before .env.
	for _, path := range slices.Backward(beside) {
		if hasWord(e.in.Command, filepath.Base(path)) {
			return e.maskedFile(path)
		}
	}
	return e.maskedFile(beside[0])
}
