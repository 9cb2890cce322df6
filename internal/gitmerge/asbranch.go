package gitmerge

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
)

// branchSource returns the checkout whose work AsBranch lands, if it is this repository's.
func (r *repo) branchSource() *checkout {
	for _, k := range r.checkouts {
		if r.branchTip != "" && k.GitDir == r.input.AsBranch.GitDir {
			return k
		}
	}
	return nil
}

// commitFiles finds the tip of the branch.
func (k *checkout) commitFiles(b Branch) error {
	r := k.repo
	if !gitfile.IsRefName(branches+b.Name) || strings.HasPrefix(b.Name, "-") || b.Name == "HEAD" || b.Name == "@" {
		return problem.New("%q is not a valid branch name", b.Name).Hint("choose a name such as fix/login")
	}
	r.branchTip = k.Clone.Commit
	if len(b.Files) > 0 {
		id, err := r.importCommit(b, k.Clone.Commit)
		if err != nil {
			return err
		}
		changed, err := r.graph.paths(k.Clone.Commit, id)
		if err == nil && len(changed) > 0 {
			var text []byte
			if text, err = r.graph.objects.CommitText(id); err == nil {
				id, err = r.writeCommit(text, false)
			}
		}
		if err := errors.Join(err, r.work.endTrial(len(changed) > 0)); err != nil {
			return err
		}
		if len(changed) > 0 {
			r.branchTip = id
		}
	}
	if r.branchTip == "" {
		return errors.New("there is no commit and no file to put on the branch")
	}
	return nil
}

func (r *repo) importCommit(b Branch, parent gitfile.ObjectID) (gitfile.ObjectID, error) {
	// A file that cannot be read must fail here, and not look to git like the end of its input.
	script, err := os.CreateTemp(r.work.folder, "import")
	if err != nil {
		return "", err
	}
	defer script.Close()
	w := bufio.NewWriter(script)
	message := strings.TrimSpace(strings.ReplaceAll(cmp.Or(b.Message, "Uncommitted work"), "\x00", "")) + "\n"
	name, email := r.user(b.Author)
	now := time.Now()
	fmt.Fprintf(w, "commit refs/heads/import\nmark :1\ncommitter %s <%s> %d %s\ndata %d\n%s", name, email, now.Unix(), now.Format("-0700"), len(message), message)
	if parent != "" {
		fmt.Fprintf(w, "from %s\n", parent)
	}
	// Deletions come first, since a folder may take the place of a file.
	for _, file := range slices.SortedFunc(slices.Values(b.Files), func(a, b File) int { return cmp.Compare(a.Mode, b.Mode) }) {
		if err := writeImport(w, file); err != nil {
			return "", fmt.Errorf("cannot commit %q: %w", file.Path, err)
		}
	}
	fmt.Fprint(w, "\nget-mark :1\ndone\n")
	if err := w.Flush(); err != nil {
		return "", err
	}
	if _, err := script.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	output, err := r.work.run(script, "fast-import", "--quiet", "--done")
	id := gitfile.ParseID(string(bytes.TrimSpace(output)))
	if err == nil && id == "" {
		err = errors.New("git fast-import named no commit")
	}
	return id, err
}

func writeImport(w io.Writer, file File) error {
	if !isWorkPath(file.Path) || !slices.Contains([]uint32{0, ModeFile, ModeProgram, ModeLink}, file.Mode) {
		return errors.New("git cannot record that path or mode")
	}
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(file.Path) + `"`
	if file.Mode == 0 {
		_, err := fmt.Fprintf(w, "D %s\n", quoted)
		return err
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	fmt.Fprintf(w, "M %o inline %s\ndata %d\n", file.Mode, quoted, file.Size)
	if _, err := io.CopyN(w, content, file.Size); err != nil {
		return err
	}
	_, err = fmt.Fprintln(w)
	return err
}

// user returns whom to name in a commit or a reflog: author, or the host's user.
func (r *repo) user(author string) (name, email string) {
	for _, s := range r.config[host] {
		switch s.Name() {
		case "user.name":
			name = s.Value
		case "user.email":
			email = s.Value
		}
	}
	if author != "" {
		name, email, _ = strings.Cut(author, "<")
	}
	clean := strings.NewReplacer("<", "", ">", "", "\n", "", "\x00", "").Replace
	return cmp.Or(strings.TrimSpace(clean(name)), "parcai"), cmp.Or(clean(email), "parcai@localhost")
}
