package remote

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/brokercall"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/server/internal/broker"
)

// serveFolder stands in for git-upload-pack and git-receive-pack, for a remote that is a folder.
func (b *Broker) serveFolder(ctx context.Context, call broker.Call) (int, error) {
	t, args := newTransfer(call)
	if len(args) != 2 || args[0] != uploadPack && args[0] != receivePack {
		return 0, problem.New("refused: a folder is served only to git's fetch and push").Hint("let git make this call")
	}
	host := call.Host()
	t.service, t.remote = args[0], identify(named(host, allSubmodules), address{transport: inFolder, path: args[1]})
	if t.remote.of == nil {
		return brokercall.NotServed, nil
	}
	gitDir, err := findFolder(host, t.remote.folder(host))
	if err != nil {
		b.record(t.remote, err.Error(), "", true)
		return 0, err
	}
	service := []string{"upload-pack", "--strict", gitDir}
	if t.service == receivePack {
		service = []string{"receive-pack", gitDir}
	}
	command, err := host.Command(ctx, "git", service...)
	if err != nil {
		return 0, err
	}
	// A partial clone would otherwise fetch what it lacks, with the user's credentials.
	command.Env = append(command.Env, "GIT_NO_LAZY_FETCH=1")
	return b.run(ctx, t, command)
}

// folder is the absolute path of a named remote that is one.
func (r remote) folder(host *broker.Host) string {
	path := host.Expand(r.path)
	if !filepath.IsAbs(path) {
		path = r.of.workTree + "/" + path
	}
	return path
}

func isRepository(dir string) bool {
	return hostpath.Exists(dir+"/HEAD") && hostpath.Exists(dir+"/objects")
}

// findFolder returns the git folder that a path stands for, if nothing that git would obey there can be a command's work.
func findFolder(host *broker.Host, path string) (string, error) {
	if err := checkPlace(host, path); err != nil {
		return "", err
	}
	var layout gitfile.Layout
	for _, folder := range []string{path, path + ".git"} {
		layout, _ = gitfile.Locate(folder)
		if layout.GitDir == "" && isRepository(folder) {
			layout = gitfile.Layout{GitDir: folder, CommonDir: folder}
		}
		if layout.GitDir != "" {
			break
		}
	}
	if layout.GitDir == "" {
		return "", problem.New("the host has no git repository at %s", path).Hint("correct the remote's URL on the host")
	}
	settings, passedOver := host.AllSettingsOf(layout)
	hooks := host.Expand(cmp.Or(settings.Get("core.hookspath"), layout.CommonDir+"/hooks"))
	if !filepath.IsAbs(hooks) {
		hooks = layout.GitDir + "/" + hooks
	}
	obeyed := slices.Concat(passedOver, []string{layout.GitDir, layout.CommonDir, layout.CommonDir + "/config", hooks})
	entries, _ := os.ReadDir(hooks)
	for _, entry := range entries {
		obeyed = append(obeyed, hooks+"/"+entry.Name())
	}
	for _, path := range obeyed {
		if err := checkPlace(host, path); err != nil {
			return "", err
		}
	}
	return hostpath.Real(layout.GitDir), nil
}

func isClosed(host *broker.Host, path string) bool {
	path = hostpath.Real(path)
	return slices.ContainsFunc(host.Closed(), func(place string) bool { return relpath.Holds(place, path) })
}

// checkPlace refuses a path that git on the host must neither obey nor read for a command.
func checkPlace(host *broker.Host, path string) error {
	switch {
	case isClosed(host, path):
		return problem.New("refused: %s is protected or denied, so git does not read it for a command", path).Hint("keep that repository elsewhere")
	case host.Writable(path):
		return problem.New("refused: commands can write %s, so git on the host does not obey it", path).
			Hint("give the remote's folder to --rw, and git works on it inside the sandbox")
	}
	return nil
}
