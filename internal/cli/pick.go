package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/sys/relpath"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const pickHelp = `y - apply this
n - leave this staged
a - apply this and the rest of this file
d - leave this and the rest of this file staged
q - leave this and all the rest staged, and apply what was picked
? - print this help
`

// picker asks which of the staged changes to apply.
type picker struct {
	remote
	asker   *console.Asker
	request *parcaiv1.ApplyRequest
	status  *parcaiv1.StatusResponse
	quit    bool
}

// pick fills in the request's picks, and the revision that they are of.
func (r remote) pick(asker *console.Asker, request *parcaiv1.ApplyRequest) error {
	status, err := r.status(request.GetPaths())
	if err != nil {
		return err
	}
	request.Revision = cmp.Or(request.GetRevision(), status.GetRevision())
	p := &picker{remote: r, asker: asker, request: request, status: status}
	for _, group := range questionsOf(status.GetChanges()) {
		if err := p.askAbout(group); err != nil || p.quit {
			return err
		}
	}
	return nil
}

// questionsOf puts together the changes that one answer settles: a rename, those in a git folder or an ignored
// one, and those that a file in their folder's place removes.
func questionsOf(changes []*parcaiv1.Change) (groups [][]*parcaiv1.Change) {
	at, files := map[string]int{}, relpath.Set{}
	for _, change := range changes {
		key := string(change.GetPath())
		if change.GetHeld() == "" {
			key = cmp.Or(string(change.GetGitFolder()), string(change.GetFoldedInto()), string(change.GetRenamedTo()), key)
		}
		for folder := range relpath.Above(key) {
			if files[folder] {
				key = folder
			}
		}
		files[string(change.GetPath())] = change.GetKind() == parcaiv1.ChangeKind_CHANGE_KIND_MODIFIED && change.GetType() != parcaiv1.FileType_FILE_TYPE_FOLDER
		if _, known := at[key]; !known {
			at[key], groups = len(groups), append(groups, nil)
		}
		groups[at[key]] = append(groups[at[key]], change)
	}
	return groups
}

func (p *picker) askAbout(group []*parcaiv1.Change) (err error) {
	first := group[0]
	var paths [][]byte
	for _, change := range group {
		paths = append(paths, []byte(filepath.Join(string(p.status.GetProject()), string(change.GetPath()))))
	}
	isShown := len(group) <= 2 && len(first.GetGitFolder()) == 0
	fmt.Fprint(p.asker.TTY, render.Status(&parcaiv1.StatusResponse{Changes: group, GitFolders: p.status.GetGitFolders()}, false))
	if first.GetHeld() != "" && !p.request.GetIncludeHeld() {
		fmt.Fprintln(p.asker.TTY, "This stays staged; --include-held offers it.")
		return nil
	}
	var hunks [][]byte
	if isShown && len(group) == 1 {
		if hunks, err = rpc.Hunks(p.ctx, p.api, &parcaiv1.GetHunksRequest{Target: p.target, Path: paths[0]}); err != nil {
			return err
		}
	}
	switch {
	case len(hunks) > 0:
		p.askAboutHunks(first, hunks)
		return nil
	case first.GetConflict():
		fmt.Fprintln(p.asker.TTY, "This has no hunks and stays staged; --prefer clone|host settles it.")
		return nil
	case isShown:
		err = p.preview(paths)
	}
	if err == nil && slices.Contains([]string{"yes", "all"}, p.ask("Apply this change")) {
		for _, change := range group {
			pick := &parcaiv1.Pick{Path: change.GetPath()}
			if len(change.GetGitFolder()) > 0 && change.GetHeld() == "" {
				pick.Path = change.GetGitFolder()
			}
			p.request.Picks = append(p.request.Picks, pick)
		}
	}
	return err
}

func (p *picker) askAboutHunks(change *parcaiv1.Change, hunks [][]byte) {
	pick, answer := &parcaiv1.Pick{Path: change.GetPath()}, ""
	if change.GetConflict() {
		fmt.Fprintln(p.asker.TTY, "Where a hunk clashes with your edit, yes replaces your lines.")
	}
	for i, text := range hunks {
		if answer != "all" {
			p.show(text)
			answer = p.ask(fmt.Sprintf("(%d/%d) Apply this hunk", i+1, len(hunks)))
		}
		if answer == "done" || answer == "quit" {
			break
		}
		if answer != "no" {
			pick.Hunks = append(pick.Hunks, uint32(i+1))
		}
	}
	if pick.Hunks != nil {
		p.request.Picks = append(p.request.Picks, pick)
	}
}

func (p *picker) ask(question string) string {
	for {
		answer := p.asker.Choose(question+" [y,n,a,d,q,?]?", "no", "yes", "all", "done", "quit", "?")
		p.quit = answer == "quit"
		if answer != "?" {
			return answer
		}
		fmt.Fprint(p.asker.TTY, pickHelp)
	}
}

func (p *picker) show(text []byte) {
	patch := safePatch(p.asker.TTY)
	_, _ = patch.Write(text) // Without the terminal, no answer is a yes.
	_ = patch.Close()
}

// preview shows the start of a change's patch, but no binary content.
func (p *picker) preview(paths [][]byte) error {
	var start patchStart
	err := p.diff(&parcaiv1.DiffRequest{Target: p.target, Paths: paths}, &start, &diffRest{})
	text, _, isBinary := bytes.Cut(start.text, []byte("\nGIT binary patch\n"))
	p.show(text)
	switch {
	case isBinary:
		fmt.Fprintln(p.asker.TTY, "(binary)")
	case errors.Is(err, errEnough):
		fmt.Fprintln(p.asker.TTY, "(cut short; `parcaictl diff` has all of it)")
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

var errEnough = errors.New("enough was read")

// patchStart keeps the first bytes that are written to it.
type patchStart struct{ text []byte }

func (s *patchStart) Write(data []byte) (int, error) {
	const limit = 16 << 10
	taken := min(len(data), limit-len(s.text))
	s.text = append(s.text, data[:taken]...)
	if taken < len(data) {
		return taken, errEnough
	}
	return taken, nil
}
