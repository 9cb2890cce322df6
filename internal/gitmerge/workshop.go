package gitmerge

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// The object folders of a workshop.
const (
	// trial is where git writes. What proves good moves to made, which lands.
	trial = "objects"
	made  = "made"
	// props has the commits that only tell git what to merge.
	props = "props"
)

// workshop is the bare repository in which git runs.
type workshop struct {
	repo   *repo
	folder string
	// stores is the object folders to read, and links how the workshop reaches them.
	stores []string
	links  map[string]string
	ready  bool
}

func (r *repo) openWorkshop() error {
	folder, err := os.MkdirTemp(r.input.Scratch, "git")
	if err != nil {
		return err
	}
	r.work = &workshop{repo: r, folder: folder, links: map[string]string{}}
	for i, store := range r.input.Stores {
		add := r.work.addUntrusted
		if i == 0 {
			add = r.work.addHost
		}
		if err := add(store, path.Join(r.name, "objects")); err != nil && !nofollow.IsGone(err) {
			return fmt.Errorf("cannot read git's objects: %w", err)
		}
	}
	for _, name := range []string{trial, made, props} {
		if err := os.Mkdir(path.Join(folder, name), 0o700); err != nil {
			return err
		}
		dir, err := nofollow.Open(path.Join(folder, name))
		if err != nil {
			return err
		}
		if err := r.graph.objects.Add(dir); err != nil {
			return err
		}
	}
	return nil
}

// addHost takes in an object folder of the host's, with its alternates.
func (w *workshop) addHost(parent, name string) error {
	const most = 32
	store := path.Clean(name)
	if !path.IsAbs(name) {
		store = path.Join(parent, name)
	}
	if len(w.stores) > most || slices.Contains(w.stores, store) {
		return nil
	}
	dir, err := nofollow.Open(store)
	if err != nil {
		return err
	}
	w.links[fmt.Sprint("store", len(w.stores))], w.stores = store, append(w.stores, store)
	if err := w.repo.graph.objects.Add(dir); err != nil {
		return err
	}
	for line := range strings.SplitSeq(string(dir.ReadSmall("info/alternates")), "\n") {
		if line != "" && line[0] != '#' {
			if err := w.addHost(store, line); err != nil && !nofollow.IsGone(err) {
				return err
			}
		}
	}
	return nil
}

// addUntrusted shows git only the objects of a folder, and not its info/, which has alternates and the commit graph.
func (w *workshop) addUntrusted(parent, name string) error {
	top, err := nofollow.Open(parent)
	if err != nil {
		return err
	}
	defer top.Close()
	dir, err := top.Sub(name)
	if err != nil {
		return err
	}
	store := path.Join(parent, name)
	for _, entry := range dir.Entries(".", 1024) {
		if entry.IsDir() && (len(entry.Name()) == 2 || entry.Name() == "pack") {
			w.links[fmt.Sprint("store", len(w.stores), "/", entry.Name())] = path.Join(store, entry.Name())
		}
	}
	w.stores = append(w.stores, store)
	return w.repo.graph.objects.Add(dir)
}

func (w *workshop) prepare() error {
	dir, err := nofollow.Open(w.folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	config := "[core]\nrepositoryformatversion = 1\nbare = true\nmultiPackIndex = false\nfsync = none\nhooksPath = /dev/null\n" +
		"[fastimport]\nunpackLimit = 2000000000\n"
	if w.repo.format.SHA256 {
		config += "[extensions]\nobjectformat = sha256\n"
	}
	alternates := "../" + made + "\n../" + props + "\n"
	for name, target := range w.links {
		_, errFolder := gitfile.MakeFolder(dir, path.Dir(name))
		err = errors.Join(err, errFolder, dir.MakeLink(name, target))
	}
	for i := range w.stores {
		if stamp, _ := dir.Stat(fmt.Sprint("store", i)); stamp.Exists() {
			alternates += fmt.Sprintf("../store%d\n", i)
		}
	}
	files := map[string]string{"HEAD": "ref: refs/heads/none\n", "config": config, "refs/.keep": "", trial + "/info/alternates": alternates}
	if len(w.repo.shallow) > 0 {
		files["shallow"] = lines(w.repo.shallow)
	}
	for name, content := range files {
		err = errors.Join(err, gitfile.WriteFile(dir, name, []byte(content)))
	}
	w.ready = err == nil
	return err
}

func lines(texts []string) string { return strings.Join(texts, "\n") + "\n" }

// try runs git. Its arguments are constants and object ids.
func (w *workshop) try(stdin io.Reader, args ...string) (Output, error) {
	if !w.ready {
		if err := w.prepare(); err != nil {
			return Output{}, err
		}
	}
	env := []string{
		"GIT_DIR=" + w.folder, "HOME=" + w.folder, "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1",
	}
	output, err := w.repo.input.Git(Command{Args: args, Env: env, Dir: w.folder, Stdin: stdin, Reads: w.stores})
	if err != nil {
		return output, fmt.Errorf("cannot run git: %w", err)
	}
	return output, nil
}

// run is try for a call that must succeed.
func (w *workshop) run(stdin io.Reader, args ...string) ([]byte, error) {
	output, err := w.try(stdin, args...)
	if err == nil && output.Status != 0 {
		said, _, _ := bytes.Cut(output.Stderr, []byte("\n"))
		err = fmt.Errorf("git %s failed with status %d: %.300q", args[0], output.Status, said)
	}
	return output.Stdout, err
}

func (w *workshop) write(store, kind string, content []byte) (gitfile.ObjectID, error) {
	dir, err := nofollow.Open(path.Join(w.folder, store))
	if err != nil {
		return "", err
	}
	defer dir.Close()
	return gitfile.WriteObject(dir, w.repo.format, kind, content)
}

// endTrial keeps or drops what has been written since the last.
func (w *workshop) endTrial(keep bool) error {
	dir, err := nofollow.Open(w.folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	return w.eachObject(trial, func(from *nofollow.Dir, name string) error {
		if !keep {
			return from.Unlink(name)
		}
		return moveObject(from, name, dir, made)
	})
}

func (w *workshop) eachObject(store string, visit func(dir *nofollow.Dir, name string) error) error {
	top, err := nofollow.Open(w.folder)
	if err != nil {
		return err
	}
	defer top.Close()
	dir, err := top.Sub(store)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Walk(".", func(name string, stamp nofollow.Stamp) error {
		if stamp.Type != nofollow.File || gitfile.ParseID(strings.Replace(name, "/", "", 1)) == "" {
			return nil
		}
		return visit(dir, name)
	})
}

func moveObject(from *nofollow.Dir, name string, to *nofollow.Dir, store string) error {
	target := path.Join(store, name)
	mode, err := gitfile.MakeFolder(to, path.Dir(target))
	return cmp.Or(err, from.Chmod(name, mode&0o444), from.Replace(name, to, target))
}
