package clone

import (
	"io"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// StreamVersion writes one side of the change at a path relative to the project.
// A side that lacks the file is empty.
func (d *Diff) StreamVersion(w io.Writer, path string, side Side) error {
	i := slices.IndexFunc(d.files, func(file diffFile) bool { return file.path == path })
	if i < 0 {
		return problem.New("%s has no staged change", path).Hint("`parcaictl status` lists those that have")
	}
	version := d.concealed(d.files[i].after)
	if side == HostSide {
		version = d.concealed(d.files[i].before)
	}
	if version.Mode == 0 {
		return nil
	}
	content, err := version.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}

// PathsOf lists what an apply or a discard covers, relative to the project. For any
// other step, and past limit, it lists nothing.
func (c *Clone) PathsOf(step timeline.Step, limit int) (paths []string) {
	if step.Kind != timeline.Apply && step.Kind != timeline.Discard || step.Count > limit {
		return nil
	}
	dir, kept, err := c.openStep(step.ID)
	if err != nil {
		return nil
	}
	dir.Close()
	add := func(root, name string) {
		if path, err := filepath.Rel(c.config.Project, filepath.Join(root, name)); err == nil {
			paths = append(paths, path)
		}
	}
	for _, change := range kept.Changes {
		add(change.Root, change.Path)
	}
	for _, file := range kept.Files {
		add(file.Root, file.Path)
	}
	return innermost(paths)
}

// innermost drops the folders that hold other paths, as a status does.
func innermost(paths []string) []string {
	slices.SortFunc(paths, relpath.Compare)
	var leaves []string
	for i, path := range paths {
		if i+1 == len(paths) || !relpath.Holds(path, paths[i+1]) {
			leaves = append(leaves, path)
		}
	}
	return leaves
}
