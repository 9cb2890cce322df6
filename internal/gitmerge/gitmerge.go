// Package gitmerge joins what two sides did to one git folder, entry by entry.
//
// Make three copies of the folder, call Compare to learn what would land and where, and then
// Build to turn the host's copy into the merged folder. Nothing else is written but Input.Scratch.
//
// An untrusted command wrote the clone's side. So git never opens any of the three as a
// repository: package gitfile reads them, and git runs in an empty repository of this package's
// making, which borrows their objects. No config, hook, alternate, graft or replace ref reaches it.
package gitmerge

import (
	"io"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Input is one git folder on three sides. All paths are absolute.
type Input struct {
	// Base, Clone and Host are copies of the folder: as the clone first saw it, as the clone has
	// it, and as the host has it. Each holds every file, link and folder that Omits does not name,
	// with its mode, and an index also with its modification time. An index must not have marks that
	// the host should not get. A side without the folder is an empty folder.
	// Only Host is written, and never in place, so the files may be hard links.
	Base, Clone, Host string
	// Lost has the files that Base lacks because their content is not known.
	Lost map[string]bool
	// Stores is the real git folders, the host's first, whose objects/ and modules/**/objects/ are
	// read. Together they hold every object of all three sides. One that is not there is passed over.
	Stores []string
	// Scratch is an empty folder on the filesystem of Host, which the caller removes after Close.
	Scratch string
	// Git is called once for each commit that is replayed, once for AsBranch, and by Build
	// once for each repository in which a ref moves.
	Git Runner
	// Sign, if set, is given each commit that the merge makes, and returns it as it is to be stored. wasSigned
	// says that it replaces one with a signature. For the same text it should return the same.
	Sign func(commit []byte, wasSigned bool) ([]byte, error)
	// Session names the branches on which work lands that cannot land in place.
	Session string
	// Outside reports a checkout, by its GitDir, whose files the clone does not hold. Its HEAD, its
	// index and its branch stay the host's, and it is not listed. Nil means that there is none.
	Outside func(gitDir string) bool
	// Resume says that an operation under way on the host is the clone's own, which may go on with it.
	Resume bool
	// AsBranch, if set, lands a checkout's work on a branch, and leaves every checkout apart.
	AsBranch *Branch
}

// Omits reports whether the copies leave a path out. The path is named as within the innermost
// git folder that holds it; see gitfile.InGitDir. What is left out is not merged.
func Omits(inGitDir string) bool {
	stores := []string{"objects", "lfs", "annex/objects", "fsmonitor--daemon", "fsmonitor--daemon.ipc", "gc.pid"}
	return strings.HasSuffix(inGitDir, ".lock") ||
		slices.ContainsFunc(stores, func(store string) bool { return relpath.Holds(store, inGitDir) })
}

// Runner runs git, which should be confined. An exit status other than 0 is no error.
type Runner func(Command) (Output, error)

// Command is one call of git. It needs to write to Input.Scratch, and to read Reads.
type Command struct {
	// Args comes after "git". Env is all of the environment but PATH.
	Args, Env []string
	Dir       string
	// Stdin is never nil.
	Stdin io.Reader
	// Reads is the object folders of Input.Stores, and the alternates that the host's names.
	Reads []string
}

// Output is what git said. The runner may fail a call that says more than a few MiB.
type Output struct {
	Stdout, Stderr []byte
	Status         int
}

// Branch asks for a checkout's commits on a branch, in place of the one that they were made on.
type Branch struct {
	// Name is without refs/heads/. The branch must be new, or an ancestor that is not checked out.
	Name string
	// GitDir is the checkout's.
	GitDir string
	// Files become one more commit on the clone's HEAD, unless they change nothing.
	Files   []File
	Message string
	// Author is "Name <email>". It defaults to the user in the host's config of the repository, or else to parcai.
	Author string
}

// File is a working file to commit. No filter and no conversion of line ends is applied to it.
type File struct {
	// Path is relative to the work tree.
	Path string
	// Mode is ModeFile, ModeProgram or ModeLink, or 0 to delete the path.
	Mode uint32
	Size int64
	// Open gives the content, or the link's text.
	Open func() (io.ReadCloser, error)
}

// The modes that git records.
const (
	ModeFile      = 0o100644
	ModeProgram   = 0o100755
	ModeLink      = 0o120000
	ModeSubmodule = 0o160000
)

// Merge is what Compare found. Its texts hold names and subjects that a command chose.
type Merge struct {
	// Checkouts is the folder's own first, then those of linked worktrees and submodules.
	Checkouts []Checkout
	// Changes is what the clone did since the base.
	Changes []Change

	input Input
	sides sides
	repos []*repo
}

// Checkout is the HEAD and the index of one work tree.
type Checkout struct {
	// GitDir is relative to the git folder: ".", "worktrees/NAME" or "modules/NAME".
	GitDir string
	// Merged is the HEAD that Build leaves.
	Base, Clone, Host, Merged Head
	// Apart says why the host's HEAD and index stay as they are and only refs land.
	// It is "" for a checkout that is together, where both are merged.
	Apart string
	// These name an operation under way, such as "rebase", or are "".
	BaseBusy, CloneBusy, HostBusy string
}

// Head is where a checkout stands.
type Head struct {
	// Ref is "refs/heads/NAME", or "" when detached.
	Ref string
	// Commit is "" on a branch that has none yet.
	Commit gitfile.ObjectID
}

// Change is one line for review.
type Change struct {
	// GitDir is that of the repository or checkout.
	GitDir string
	// Ref is the full name, or "" for the index and the config.
	Ref string
	// Text is such as "feat: 2 new commits" or "tag v1 deleted".
	Text string
	// Outcome is "" if the change lands as it is. Else it is such as "replayed on the host's
	// commits", "lands on parcai/s/main" or "the host's stays".
	Outcome string
	// LandsOn is the full name of the ref that gets the change, if that is not Ref.
	LandsOn string
	// LeftBehind says that it is a tag whose commit leaves its branch in this merge, as by a replay.
	LeftBehind bool
	// Commits is the new ones and Dropped those that the ref no longer leads to,
	// the newest first and at most 100 of each.
	Commits, Dropped []Commit
}

// String is the whole line.
func (c Change) String() string {
	line := c.Text
	if c.GitDir != "." {
		line = c.GitDir + ": " + line
	}
	if c.Outcome != "" {
		line += " (" + c.Outcome + ")"
	}
	return line
}

// Commit is a commit as it is listed.
type Commit struct {
	ID      gitfile.ObjectID
	Subject string
}

// String is the short id and the subject.
func (c Commit) String() string { return short(c.ID) + " " + c.Subject }

// Apart returns why the first checkout that is apart is so, or "".
func (m *Merge) Apart() string {
	for _, k := range m.Checkouts {
		if k.Apart != "" {
			return k.Apart
		}
	}
	return ""
}

// Compare decides the merge, and changes none of the copies. Close the result.
func Compare(input Input) (*Merge, error) {
	m := &Merge{input: input}
	if err := m.compare(); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Build turns Input.Host into the merged folder, and may be called once. The objects that the merge
// made appear in its objects/ folders; the clone's own are not copied. After an error the copy is useless.
func (m *Merge) Build() error {
	for _, r := range m.repos {
		if err := r.build(); err != nil {
			return r.explain(err)
		}
	}
	return nil
}

// Paths lists in order the files that differ between two commits of a checkout. The commit "" has none.
func (m *Merge) Paths(gitDir string, from, to gitfile.ObjectID) ([]string, error) {
	r, err := m.repoOf(gitDir)
	if err != nil {
		return nil, err
	}
	return r.graph.paths(from, to)
}

// File returns a file of a commit. The mode is 0 if it has none there, and a submodule has no content.
func (m *Merge) File(gitDir string, commit gitfile.ObjectID, path string) (content []byte, mode uint32, err error) {
	r, err := m.repoOf(gitDir)
	if err != nil {
		return nil, 0, err
	}
	found, err := r.graph.entry(commit, path)
	if err != nil || found.ID == "" || found.IsTree {
		return nil, 0, err
	}
	if found.Mode != ModeSubmodule {
		content, err = r.graph.objects.Blob(found.ID)
	}
	return content, found.Mode, err
}

// Close releases the open files.
func (m *Merge) Close() {
	for _, r := range m.repos {
		r.graph.objects.Close()
	}
	for _, s := range m.sides {
		s.dir.Close()
	}
}
