package plan

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	// The search below the project's top is bounded, and its result serves for a while.
	envSearchDepth   = 3
	envSearchFolders = 256
	envSearchLife    = time.Minute
)

var usualEnvFiles = []string{".env", ".env.local"}

// oddEnvFiles holds the last search of each project.
var oddEnvFiles = struct {
	sync.Mutex
	byProject map[string]envSearch
}{byProject: map[string]envSearch{}}

type envSearch struct {
	at    time.Time
	names []string
}

// envFiles returns the project's dotenv files that may be a link or a pipe, relative to it.
func envFiles(h *host, project string) []string {
	oddEnvFiles.Lock()
	search := oddEnvFiles.byProject[project]
	oddEnvFiles.Unlock()
	if time.Since(search.at) < envSearchLife {
		return search.names
	}
	search = envSearch{time.Now(), searchEnvFiles(h, project)}
	oddEnvFiles.Lock()
	defer oddEnvFiles.Unlock()
	maps.DeleteFunc(oddEnvFiles.byProject, func(_ string, old envSearch) bool { return time.Since(old.at) >= envSearchLife })
	oddEnvFiles.byProject[project] = search
	return search.names
}

func searchEnvFiles(h *host, project string) []string {
	names, folders := slices.Clone(usualEnvFiles), []string{""}
	for i := 0; i < len(folders) && i < envSearchFolders; i++ {
		for _, entry := range h.filesystem.list(filepath.Join(project, folders[i])) {
			name := folders[i] + entry.Name()
			switch base := entry.Name(); {
			case entry.IsDir():
				if base[0] != '.' && base != "node_modules" && strings.Count(name, "/") < envSearchDepth {
					folders = append(folders, name+"/")
				}
			case entry.Type()&(fs.ModeSymlink|fs.ModeNamedPipe) == 0, slices.Contains(names, name):
			case strings.HasPrefix(base, ".env") || strings.HasSuffix(base, ".env") || base == ".npmrc":
				names = append(names, name)
			}
		}
	}
	return names
}

// envPipes returns the dotenv files that are pipes, as password managers make them.
// Nobody writes to a pipe in a clone, so its reader would wait for ever.
func envPipes(h *host, in Input) (names []string) {
	for _, name := range envFiles(h, in.Project) {
		if path, f := h.resolveIn(in.Project, name); f.exists && !f.isOrdinary() && below(path, in.Project) {
			names = append(names, path[len(in.Project)+1:])
		}
	}
	return names
}

// AbsentFromClone returns the paths that the project's clone must not have, relative to it and
// sorted: denied and protected ones, and pipes. None lies in another, and they need not exist.
func AbsentFromClone(in Input) []string {
	h := in.host()
	project, names := in.spelled(h, in.Project), envPipes(h, in)
	for _, s := range findSecrets(h, in) {
		if name, ok := relpath.Within(project, s.path); ok && name != "." {
			names = append(names, name)
		}
	}
	return slices.Sorted(slices.Values(relpath.Outermost(names)))
}

// neededByEnvFiles returns where dotenv files lead, and tells of the pipes.
func (b *builder) neededByEnvFiles() (needs []need) {
	for _, name := range envFiles(b.host, b.in.Project) {
		path := filepath.Join(b.in.Project, name)
		if f := b.host.lstat(path); f.isLink() && !b.secrets.hide(path) {
			needs = append(needs, need{b.in.pathFrom(filepath.Dir(path), f.link), "the link " + termsafe.Name(name) + " leads nowhere, and programs go without what it sets"})
		}
	}
	for _, name := range envPipes(b.host, b.in) {
		if !b.in.inPlace() && !b.secrets.hide(filepath.Join(b.in.Project, name)) {
			b.notice(termsafe.Name(name)+" is a pipe, which a clone cannot share, so it is absent and programs go without what it sets",
				"export the variables and pass them with --env, or use --in-place; --deny "+shellWord(name)+" ends this notice")
		}
	}
	return needs
}
