package session

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/push"
	"github.com/parcai/parcai/server/internal/broker/remote"
	"github.com/parcai/parcai/server/internal/inbox"
)

// Agree lets the prepared command make these pushes without another question.
func (a *Attempt) Agree(pushes []remote.Agreed) { a.run.agreed = pushes }

// Resolve asks git in the command's sandbox which remote and branch a push means.
func (a *Attempt) Resolve(consent push.Consent, switches bool) push.Consent {
	return consent.Resolve(a.gitIn(consent.Dir), switches)
}

// Lease binds a resolved consent to what it would drop as of the last fetch, and words that.
func (a *Attempt) Lease(consent push.Consent, redact func(string) string) (push.Consent, []string) {
	foreseen, there := consent.Foresee(a.gitIn(consent.Dir))
	if !foreseen.Empty() {
		a.box.brokers.remotes.WeighIn(consent.Dir, foreseen, there)
	}
	return consent.Lease(foreseen, redact)
}

func (a *Attempt) gitIn(dir string) func(args ...string) []string {
	return func(args ...string) []string {
		if a.view == nil || a.box == nil {
			return nil
		}
		said, code := runInside(a.box, dir, []string{"HOME=" + a.Home}, append([]string{"git"}, args...)...)
		if code != 0 {
			return nil
		}
		return strings.FieldsFunc(said, func(r rune) bool { return r == '\n' })
	}
}

// Agree lets a call of a running agent make these pushes, until Withdraw. The call "" is the command itself.
func (r *Run) Agree(call string, pushes []remote.Agreed) {
	r.box.brokers.consents.Begin(broker.Holder{Command: r, Call: call}, pushes)
}

// Withdraw says that a call has ended.
func (r *Run) Withdraw(call string) {
	r.box.brokers.consents.End(broker.Holder{Command: r, Call: call})
	r.box.brokers.rulings.End(broker.Holder{Command: r, Call: call})
}

// wire returns the settings that lead a command's git to the broker.
func (b *brokers) wire(wiring remote.Wiring) (gitfile.Settings, error) {
	b.remotes.Use(wiring)
	var proxyURL string
	if b.view.Swap != nil {
		proxyURL = b.box.ProxyURL()
	}
	settings, byGitDir := wiring.Settings(b.program, proxyURL), wiring.FolderSettings(b.program)
	for _, gitDir := range slices.Sorted(maps.Keys(byGitDir)) {
		file, err := b.provide(string(gitfile.FormatConfig(byGitDir[gitDir])))
		if err != nil {
			return nil, err
		}
		pattern := "gitdir:" + gitfile.QuoteGlob(b.view.Relocate(b.project, gitDir))
		for _, condition := range []string{pattern, pattern + "/worktrees/*"} {
			settings = append(settings, gitfile.Setting{Section: "includeif", Subsection: condition, Key: "path", Value: file})
		}
	}
	return settings, nil
}

// provide makes a file beside the sandbox's socket. Git takes conditional settings only from a file.
func (b *brokers) provide(content string) (string, error) {
	if b.folderSettings[content] == "" {
		file := filepath.Join(filepath.Dir(b.socket), ".parcai-git-"+rand.Text()[:8])
		if _, code := runInside(b.box, "/", nil, "sh", "-c", `printf %s "$1" >"$2"`, "sh", content, file); code != 0 {
			return "", errors.New("a file for its settings cannot be written")
		}
		b.folderSettings[content] = file
	}
	return b.folderSettings[content], nil
}

const insidePatience = 20 * time.Second

// runInside returns a program's output, and its exit code or -1.
func runInside(box *sandbox, dir string, env []string, argv ...string) (said string, code int) {
	output := &boundedBuffer{}
	process, err := box.Start(executor.Command{Argv: argv, Env: append(env, gitPATH), Dir: dir, Umask: 0o077, Stdout: output, Stderr: &boundedBuffer{}})
	if err != nil {
		return "", -1
	}
	process.Stdin().Close()
	defer time.AfterFunc(insidePatience, process.Kill).Stop()
	ended, err := process.Wait()
	if err != nil || ended.Signal != 0 {
		return "", -1
	}
	return output.kept.String(), ended.Code
}

// CatFile has git give the commits themselves, and fetch none. The broker checks each against its name.
func (b *brokers) CatFile(dir string) (io.ReadWriteCloser, error) {
	answers, output := io.Pipe()
	process, err := b.box.Start(executor.Command{
		Argv: []string{"git", "cat-file", "--batch"}, Env: []string{"GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", gitPATH},
		Dir: b.view.Relocate(b.project, dir), Umask: 0o077, Stdout: output, Stderr: io.Discard,
	})
	if err != nil {
		return nil, err
	}
	go func() {
		defer output.Close()
		defer time.AfterFunc(insidePatience, process.Kill).Stop()
		_, _ = process.Wait() // Its answers just end.
	}()
	return conversation{answers, process.Stdin(), process}, nil
}

// conversation is a process's output and input.
type conversation struct {
	*io.PipeReader
	io.Writer
	process *executor.Process
}

func (c conversation) Close() error {
	c.process.Stdin().Close()
	c.process.Kill()
	return c.PipeReader.Close()
}

func (b *brokers) Folders() []string {
	const most = 32
	open, _ := b.box.OpenFiles([]string{"/"})
	// A process's own folder is among its open files, nearly all of which are libraries and programs.
	paths := slices.DeleteFunc(slices.Collect(maps.Keys(open)), func(path string) bool {
		m := b.view.MountAt(path)
		return m.Kind != plan.Writable && m.Kind != plan.CopyOnWrite
	})
	slices.SortFunc(paths, func(a, b string) int { return len(a) - len(b) })
	return paths[:min(len(paths), most)]
}

func (b *brokers) Network() remote.Network {
	switch {
	case b.view.NoNetwork:
		return remote.Off
	case b.view.Gateway != nil:
		return remote.Filtered
	}
	return remote.Open
}

func (b *brokers) Permit(ctx context.Context, host string, port uint16) error {
	return b.box.proxy.Permit(ctx, host, port)
}

func (b *brokers) Ask(ctx context.Context, question broker.Question) (inbox.Answer, error) {
	trail, prompt := b.network.trail, question.Prompt
	callers, commands := b.box.traffic.callers()
	prompt.Command, prompt.Patience = strings.Join(commands, "\n"), inbox.Patience
	return trail.Approve(ctx, Approval{
		Prompt: prompt, Key: question.Key, Subject: trail.masking.redact(question.Subject), Title: trail.masking.redact(prompt.Title), Callers: callers,
	})
}
