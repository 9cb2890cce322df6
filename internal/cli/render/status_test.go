package render

import (
	"fmt"
	"strings"
	"testing"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	added    = parcaiv1.ChangeKind_CHANGE_KIND_ADDED
	modified = parcaiv1.ChangeKind_CHANGE_KIND_MODIFIED
	deleted  = parcaiv1.ChangeKind_CHANGE_KIND_DELETED
)

// many makes n additions, filling in the format with a group of 100 and a number.
func many(n int, format string) []*parcaiv1.Change {
	changes := make([]*parcaiv1.Change, n)
	for i := range changes {
		changes[i] = &parcaiv1.Change{Path: fmt.Appendf(nil, format, i/100, i), Kind: added}
	}
	return changes
}

func one(kind parcaiv1.ChangeKind, path string) *parcaiv1.Change {
	return &parcaiv1.Change{Path: []byte(path), Kind: kind}
}

func TestStatus(t *testing.T) {
	git := []byte(".git")
	for name, test := range map[string]struct {
		changes []*parcaiv1.Change
		all     bool
		want    string
	}{
		"nothing": {},
		"urgent first": {
			changes: []*parcaiv1.Change{
				{Path: []byte(".envrc"), Kind: added, Held: "direnv runs it"},
				{Path: []byte(".git/hooks/pre-commit"), Kind: added, Held: "a git hook", GitFolder: git},
				{Path: []byte(".git/index"), Kind: modified, GitFolder: git},
				{Path: []byte("both"), Kind: modified, Conflict: true, Held: "why"},
				{Path: []byte("empty"), Kind: added, Type: parcaiv1.FileType_FILE_TYPE_FOLDER},
				{Path: []byte("notes"), Kind: deleted, Unrecoverable: true, Conflict: true},
			},
			want: `Deletions that git could not restore:
  deleted   notes  (conflict)

Conflicts, changed on the host too:
  modified  both  (held: why)

Held, because the host could run them:
  added     .envrc  (direnv runs it)
  added     .git/hooks/pre-commit  (a git hook)

Other staged changes:
  git       .git/  (2 new commits)
  added     empty/
`},
		"all unfolds git": {
			changes: []*parcaiv1.Change{{Path: []byte(".git/index"), Kind: modified, GitFolder: git}},
			all:     true,
			want:    "Staged changes:\n  modified  .git/index\n",
		},
		"hostile names": {
			changes: []*parcaiv1.Change{one(added, "a\x1b[2J\nb"), one(added, "\xff")},
			want:    "Staged changes:\n  added     \"a\\x1b[2J\\nb\"\n  added     \"\\xff\"\n",
		},
		"generated folder beside sources": {
			changes: append(many(300, "web/node_modules/p%d/%d.js"), one(modified, "web/src/a.js"), one(modified, "web/src/b.js")),
			want:    "Staged changes:\n  added     web/node_modules/  (300 added)\n  modified  web/src/a.js\n  modified  web/src/b.js\n",
		},
		"big folder": {
			changes: append(many(50_000, "out/gen/%d/%d"), one(deleted, "out/gen/old"), one(modified, "out.go")),
			want:    "Staged changes:\n  modified  out.go\n  changed   out/gen/  (50,000 added, 1 deleted)\n",
		},
	} {
		status := &parcaiv1.StatusResponse{Changes: test.changes, GitFolders: []*parcaiv1.GitFolder{{Path: git, Summary: "2 new commits"}}}
		if got := Status(status, test.all); got != test.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, test.want)
		}
	}
}

func TestFoldingAccountsForEveryChange(t *testing.T) {
	for _, format := range []string{"%d-%d", "%d/%d", "a/%d/%d/f", "%[2]d/%[1]d", "node_modules/%d/%d"} {
		for _, n := range []int{1, maxRows, maxRows + 1, 20_000} {
			rows, covered := fold(many(n, format), false)
			for _, row := range rows {
				covered += len(row.changes)
			}
			if covered != n || len(rows) > maxRows || n <= maxRows && len(rows) != n {
				t.Errorf("%d of %s: %d rows cover %d", n, format, len(rows), covered)
			}
		}
	}
}

func TestFlatListSaysWhatItOmits(t *testing.T) {
	status := &parcaiv1.StatusResponse{Changes: many(1050, "%d-%d")}
	if got := Status(status, false); !strings.HasSuffix(got, "... and 1,000 more; `parcaictl status --all` lists them\n") {
		t.Errorf("got\n%s", got)
	}
	if got := strings.Count(Status(status, true), "\n"); got != 1051 {
		t.Errorf("--all has %d lines", got)
	}
}

func TestStatusJSON(t *testing.T) {
	const rest = `,"git_folders":[],"other_sessions":[],"project":"/p","revision":"r"}` + "\n"
	for want, changes := range map[string][]*parcaiv1.Change{
		`{"changes":[]`: nil,
		`{"changes":[{"path":"a&\u009b\u202e","kind":"deleted","conflict":false,"merged":false,"held":true,"held_reason":"why","type":"link","unrecoverable":false,"ignored":false}]`: {
			{Path: []byte("a&\u009b\u202e"), Kind: deleted, Held: "why", Type: parcaiv1.FileType_FILE_TYPE_LINK},
		},
		`{"changes":[{"path":"\ufffd","kind":"added","conflict":false,"merged":false,"held":false,"type":"file","unrecoverable":false,"path_base64":"/w==","ignored":false}]`: {
			{Path: []byte("\xff"), Kind: added, Type: parcaiv1.FileType_FILE_TYPE_FILE},
		},
	} {
		if got := StatusJSON(&parcaiv1.StatusResponse{Changes: changes, Project: []byte("/p"), Revision: "r"}).Line(); got != want+rest {
			t.Errorf("got  %swant %s", got, want+rest)
		}
	}
}

func BenchmarkStatus(b *testing.B) {
	status := &parcaiv1.StatusResponse{Changes: many(50_000, "out/gen/%d/%d")}
	for b.Loop() {
		Status(status, false)
	}
}
