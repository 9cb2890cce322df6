package clone

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/diff/patch"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Diff is a patch that can be written while the clone goes on, since a pager may
// take its time. It must be closed.
type Diff struct {
	// Skipped counts the changes that were left out because git ignores them.
	Skipped int

	files []diffFile
	// refs is what changed in git folders, which is written as comments.
	refs []string
	dirs map[*nofollow.Dir]*nofollow.Dir
	// vault is nil unless masking is on.
	vault *secrets.Vault
}

type diffFile struct {
	patch.File
	before, after nofollow.Version
	// asComment keeps `git apply` from reading it.
	asComment bool
	// origin is set for a conflict.
	origin *origin
}

// Diff prepares the patch of the changes at or below absolute paths; none means
// all. `git apply` refuses a git folder's files, so they appear only when named, and
// held ones as comments. So do those outside the project.
func (c *Clone) Diff(paths []string) (*Diff, error) { return c.diff(paths, false) }

// DiffUnignored is Diff without the changes that a status folds.
func (c *Clone) DiffUnignored(paths []string) (*Diff, error) { return c.diff(paths, true) }

func (c *Clone) diff(paths []string, skipIgnored bool) (*Diff, error) {
	items, picked, err := c.find(paths, false)
	if err != nil {
		return nil, err
	}
	diff := &Diff{dirs: map[*nofollow.Dir]*nofollow.Dir{}}
	if c.Masks() {
		diff.vault = c.areas[0].masks.Vault
	}
	for _, a := range c.areas {
		for _, dir := range []*nofollow.Dir{a.host, a.own, a.scratch} {
			if diff.dirs[dir], err = dir.Sub("."); err != nil {
				diff.Close()
				return nil, err
			}
		}
	}
	for _, folder := range c.reviewGit(items, picked.has) {
		diff.refs = append(diff.refs, folder.lines()...)
	}
	staging := newStaging(items)
	review, sha256 := c.review(filter(staging.items, picked.has), paths), c.config.Git.UsesSHA256()
	for i, it := range staging.items {
		renamed := review.renames[it]
		if !picked.has(it) || renamed != nil && renamed.from == it {
			continue
		}
		if skipIgnored && review.folds[it].hides() {
			if !staging.implied(i) && !it.isSideFile() {
				diff.Skipped++
			}
		} else if plain := c.isPlain(paths, it); plain || it.heldReason() != "" {
			it.concealHost()
			file, before, after := patch.File{Path: it.shown(), SHA256: sha256}, it.hostVersion(), it.ownVersion()
			if renamed != nil {
				file.From, file.Similarity, before = renamed.from.path, renamed.similarity, renamed.from.hostVersion()
			}
			before.Dir, after.Dir = diff.dirs[before.Dir], diff.dirs[after.Dir]
			diff.files = append(diff.files, diffFile{file, before, after, !plain, c.originOf(it)})
		}
	}
	return diff, nil
}

// isPlain reports whether an item is one that `git apply` takes, or was named all the same.
func (c *Clone) isPlain(paths []string, it *item) bool {
	if it.area.outside != nil {
		return namesOutside(paths, c.config.Project)
	}
	return it.gitFolder == "" || slices.ContainsFunc(paths, func(name string) bool {
		return relpath.Holds(path.Join(it.area.path, it.gitFolder), name) || it.area.git.IsGitDir && name == path.Join(c.config.Project, gitdir.Name)
	})
}

func namesOutside(paths []string, project string) bool {
	return slices.ContainsFunc(paths, func(name string) bool { return !relpath.Holds(name, project) && !relpath.Holds(project, name) })
}

// Stream writes the patch.
func (d *Diff) Stream(w io.Writer) error {
	for _, line := range d.refs {
		if _, err := fmt.Fprintf(w, "# %s\n", termsafe.Line(line)); err != nil {
			return err
		}
	}
	for _, file := range d.files {
		if err := d.write(w, file); err != nil {
			return fmt.Errorf("cannot compare %s: %w", file.Path, err)
		}
	}
	return nil
}

func (d *Diff) write(w io.Writer, file diffFile) error {
	if file.asComment || file.origin != nil {
		w = &commentWriter{to: w}
	}
	if file.origin != nil {
		return d.writeConflict(w, file)
	}
	return patch.Write(w, file.File, d.concealed(file.before), d.concealed(file.after))
}

// FileStat counts the lines that a patch changes in one file.
type FileStat struct {
	Path, From     string
	Added, Removed int
	Binary         bool
}

// Stat hands use each file of the patch.
func (d *Diff) Stat(use func(FileStat) error) error {
	for _, file := range d.files {
		before, after := d.concealed(file.before), d.concealed(file.after)
		if file.origin != nil && file.origin.known {
			before = file.origin.version() // The host's edit is not the clone's to count.
		}
		if before.Mode == 0 && after.Mode == 0 {
			continue // A patch has no folders.
		}
		if file.Similarity == 100 {
			before, after = patch.Version{}, patch.Version{} // They need not be read again.
		}
		added, removed, binary, err := patch.Count(before, after)
		if err != nil {
			return fmt.Errorf("cannot compare %s: %w", file.Path, err)
		}
		if err := use(FileStat{file.Path, file.From, added, removed, binary}); err != nil {
			return err
		}
	}
	return nil
}

// commentWriter begins each line with "# ".
type commentWriter struct {
	to      io.Writer
	midLine bool
}

func (c *commentWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		prefix := "# "
		if c.midLine {
			prefix = ""
		}
		if _, err := fmt.Fprintf(c.to, "%s%s", prefix, line); err != nil {
			return 0, err
		}
		c.midLine = !bytes.HasSuffix(line, []byte("\n"))
	}
	return len(data), nil
}

// Close releases the folders that the patch reads from.
func (d *Diff) Close() {
	for _, dir := range d.dirs {
		dir.Close()
	}
}

// concealed returns one side of a patch. It fakes the real values that a file holds all the same, such as those from git's history.
func (d *Diff) concealed(version nofollow.Version) patch.Version {
	side := patchVersion(version.Stamp, version.Open)
	if d.vault != nil && side.Mode != 0 && side.Size <= patch.MaxTextSize {
		side.Open = func() (io.ReadCloser, error) {
			version.Growing = true
			content, err := version.Bytes(patch.MaxTextSize)
			return io.NopCloser(bytes.NewReader(d.vault.Conceal(content))), err
		}
	}
	return side
}

func patchVersion(of stamp, content history.Content) patch.Version {
	side := patch.Version{Mode: 0o100644, Size: of.Size, Open: content}
	switch {
	case !of.HasContent():
		return patch.Version{}
	case of.Type == nofollow.Link:
		side.Mode = 0o120000
	case of.Mode&0o100 != 0:
		side.Mode = 0o100755
	}
	return side
}

// StreamVersion writes one side of the change at a path relative to the project.
// A side that lacks the file is empty.
func (d *Diff) StreamVersion(w io.Writer, path string, side Side) error {
	i := slices.IndexFunc(d.files, func(file diffFile) bool { return file.Path == path })
	if i < 0 {
		return problem.New("%s has no staged change", path).Hint("`parcaictl status` lists those that have")
	}
	version := d.concealed(d.files[i].after)
	if origin := d.files[i].origin; side == BaseSide && origin != nil {
		version = origin.version()
	} else if side != CloneSide {
		version = d.concealed(d.files[i].before)
	}
	return streamVersion(w, version)
}

func streamVersion(w io.Writer, version patch.Version) error {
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

// Paths lists what the patch covers, relative to the project.
func (d *Diff) Paths() []string {
	var paths []string
	for _, file := range d.files {
		paths = append(paths, file.Path)
		if file.From != "" {
			paths = append(paths, file.From)
		}
	}
	return paths
}
