package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	maxPatch = 48 << 10
	// maxListing is about how many bytes each of a status's lists may take.
	maxListing = 12 << 10
	// entrySize is what an entry takes besides its texts.
	entrySize = 48
)

type pathsInput struct {
	Paths []string `json:"paths,omitempty" jsonschema:"only changes at or below these, relative to the project's root or absolute. Default: all"`
}

type statusInput struct {
	pathsInput
	All bool `json:"all,omitempty" jsonschema:"also the files that git ignores"`
}

type diffInput struct {
	statusInput
	Stat bool `json:"stat,omitempty" jsonschema:"count each file's changed lines, in place of the patch"`
}

type change struct {
	Path          string `json:"path" jsonschema:"relative to the project, so it starts with ../ if it lies outside; quoted with escapes if it is not plain text"`
	Kind          string `json:"kind" jsonschema:"added, modified or deleted"`
	Type          string `json:"type" jsonschema:"file, folder or link"`
	Conflict      bool   `json:"conflict,omitempty" jsonschema:"the real project changed it too"`
	Held          string `json:"held,omitempty" jsonschema:"why the user must apply it separately"`
	Unrecoverable bool   `json:"unrecoverable,omitempty" jsonschema:"a deletion that git could not restore"`
	RenamedFrom   string `json:"renamed_from,omitempty" jsonschema:"the deleted file that this added one was"`
}

type gitFolder struct {
	Path    string `json:"path"`
	Summary string `json:"summary"`
}

type statusResult struct {
	Project       string      `json:"project"`
	Total         int         `json:"total" jsonschema:"how many changes are staged"`
	Cut           int         `json:"cut" jsonschema:"how many entries were left out for length"`
	Ignored       string      `json:"ignored,omitempty" jsonschema:"sums up the changes that git ignores, which are not listed"`
	OtherSessions []string    `json:"other_sessions,omitempty" jsonschema:"the project's other sessions that have staged changes"`
	Changes       []change    `json:"changes"`
	GitFolders    []gitFolder `json:"git_folders" jsonschema:"each stands for the ordinary changes inside it"`
	Notices       string      `json:"notices"`
}

// listing gathers a status of any length in bounded memory.
type listing struct {
	result  statusResult
	notices excerpt
	// ignored is nil if those are listed too.
	ignored *render.Folded
	// Each has its own share, so that a node_modules cannot crowd out a held hook.
	urgentBytes, ordinaryBytes, gitBytes int
}

func newListing(project string) *listing {
	return &listing{
		result:  statusResult{Project: termsafe.Name(project), Changes: []change{}, GitFolders: []gitFolder{}},
		notices: excerpt{limit: maxNotices},
	}
}

func (l *listing) fits(share *int, size int) bool {
	*share += entrySize + size
	if *share > maxListing {
		l.result.Cut++
		return false
	}
	return true
}

func writeNotices(to io.Writer, notices []*parcaiv1.Notice) {
	for _, notice := range notices {
		fmt.Fprintln(to, worded(notice.GetMessage(), forTheModel(notice.GetHint())))
	}
}

// withNotices adds to a failure the notices that came before it, since a tool's error has no other field.
func withNotices(err error, notices *excerpt) error {
	text := strings.TrimSuffix(notices.output().Text, "\n")
	if err == nil || text == "" {
		return err
	}
	return fmt.Errorf("%s; %w", strings.ReplaceAll(text, "\n", "; "), err)
}

func (l *listing) add(page *parcaiv1.StatusResponse) {
	writeNotices(&l.notices, page.GetNotices())
	l.result.OtherSessions = append(l.result.OtherSessions, page.GetOtherSessions()...)
	for _, folder := range page.GetGitFolders() {
		if path := termsafe.Name(string(folder.GetPath())); l.fits(&l.gitBytes, len(path)+len(folder.GetSummary())) {
			l.result.GitFolders = append(l.result.GitFolders, gitFolder{path, folder.GetSummary()})
		}
	}
	for _, c := range page.GetChanges() {
		l.result.Total++
		if l.ignored != nil && l.ignored.Add(c) {
			continue
		}
		share := &l.ordinaryBytes
		if c.GetConflict() || c.GetUnrecoverable() || c.GetHeld() != "" {
			share = &l.urgentBytes
		} else if len(c.GetGitFolder()) > 0 {
			continue
		}
		from := ""
		if len(c.GetRenamedFrom()) > 0 {
			from = render.Name(c.GetRenamedFrom())
		}
		if path := termsafe.Name(string(c.GetPath())); l.fits(share, len(path)+len(from)+len(c.GetHeld())) {
			l.result.Changes = append(l.result.Changes, change{
				Path: path, Kind: render.Word(c.GetKind(), "CHANGE_KIND_"), Type: render.Word(c.GetType(), "FILE_TYPE_"),
				Conflict: c.GetConflict(), Held: c.GetHeld(), Unrecoverable: c.GetUnrecoverable(), RenamedFrom: from,
			})
		}
	}
}

func (l *listing) finish() statusResult {
	if l.ignored != nil && l.ignored.Count > 0 {
		l.result.Ignored = l.ignored.String()
	}
	if l.result.Cut > 0 {
		fmt.Fprintf(&l.notices, "the list is cut, by %d entries; name paths to see them\n", l.result.Cut)
	}
	l.result.Notices = l.notices.output().Text
	return l.result
}

func (s *server) status(ctx context.Context, _ *mcp.CallToolRequest, in statusInput) (*mcp.CallToolResult, statusResult, error) {
	paths, err := s.paths(in.Paths)
	if err != nil {
		return nil, statusResult{}, err
	}
	list := newListing(s.project())
	if !in.All {
		list.ignored = &render.Folded{}
	}
	stream, err := s.daemon.API().Status(ctx, &parcaiv1.StatusRequest{Target: s.start.GetTarget(), Paths: paths})
	if err == nil {
		err = rpc.Receive(stream, func(page *parcaiv1.StatusResponse) error {
			list.add(page)
			return nil
		})
	}
	return nil, list.finish(), withNotices(err, &list.notices)
}

type diffResult struct {
	Patch   output `json:"patch"`
	Notices string `json:"notices"`
}

func (s *server) diff(ctx context.Context, _ *mcp.CallToolRequest, in diffInput) (*mcp.CallToolResult, diffResult, error) {
	paths, err := s.paths(in.Paths)
	if err != nil {
		return nil, diffResult{}, err
	}
	patch, notices := &excerpt{limit: maxPatch}, &excerpt{limit: maxNotices}
	stream, err := s.daemon.API().Diff(ctx, &parcaiv1.DiffRequest{
		Target: s.start.GetTarget(), Paths: paths, Flags: s.start.GetFlags(), SkipIgnored: !in.All, Stat: in.Stat,
	})
	var files []*parcaiv1.FileStat
	nothing := "no staged changes"
	if err == nil {
		err = rpc.Receive(stream, func(part *parcaiv1.DiffResponse) error {
			writeNotices(notices, part.GetNotices())
			if part.GetSkipped() > 0 {
				nothing = "only files that git ignores have staged changes"
				fmt.Fprintf(notices, "this leaves out %s that git ignores; name a path, or set all\n", render.Count(part.GetSkipped(), "change"))
			}
			if part.GetStat() != nil {
				files = append(files, part.GetStat())
			}
			_, err := patch.Write(part.GetPatch())
			return err
		})
	}
	fmt.Fprint(patch, render.Stat(files))
	result := diffResult{patch.output(), notices.output().Text}
	return result.with(cmp.Or(result.Patch.Text, nothing)), result, withNotices(err, notices)
}

// with is for clients that do not read structured results.
func (r diffResult) with(text string) *mcp.CallToolResult {
	content := asText(text)
	if r.Notices != "" {
		content = append(content, asText("[parcai]\n"+r.Notices)...)
	}
	return &mcp.CallToolResult{Content: content}
}
