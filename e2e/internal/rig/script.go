package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/parcai/parcai/internal/testkit"
)

// Scripts runs the transcripts in testdata whose names match, each in a world of
// its own and starting in the project. A clone kind, unless empty, goes in the user's
// configuration and in $CLONE, and decides the conditions [overlay] and [copy].
//
// A transcript's files go in the project, but ~/NAME in $HOME, outside/NAME in
// $OUTSIDE and want/NAME in $WANT. See commands for what scripts can say.
func Scripts(t *testing.T, clone string, match func(name string) bool, prepare ...func(*World)) {
	entries, err := os.ReadDir(staged("testdata"))
	Check(t, err)
	params := testscript.Params{
		Cmds:               commands,
		RequireUniqueNames: true,
		Setup:              func(env *testscript.Env) error { return setUp(env, clone, prepare) },
		Condition: func(condition string) (bool, error) {
			if condition == "newgit" {
				return os.Getenv("PARCAI_TEST_NEW_GIT") != "", nil
			}
			if condition == "bubblewrap" {
				return Bubblewrap(), nil
			}
			if clone == "" || condition != "overlay" && condition != "copy" {
				return false, fmt.Errorf("unknown condition %q", condition)
			}
			return condition == clone, nil
		},
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".txtar") && match(entry.Name()) {
			params.Files = append(params.Files, staged("testdata", entry.Name()))
		}
	}
	if len(params.Files) == 0 {
		t.Skip("no transcript matches")
	}
	testscript.Run(t, params)
}

type worldKey struct{}

func worldOf(ts *testscript.TestScript) *World { return ts.Value(worldKey{}).(*World) }

func setUp(env *testscript.Env, clone string, prepare []func(*World)) error {
	unpacked, err := os.ReadDir(env.WorkDir)
	if err != nil {
		return err
	}
	archive := filepath.Join(env.WorkDir, ".tmp")
	for _, entry := range unpacked {
		if name := entry.Name(); name != ".tmp" {
			if err := os.Rename(filepath.Join(env.WorkDir, name), filepath.Join(archive, name)); err != nil {
				return err
			}
		}
	}
	for _, move := range [][2]string{{"~", "home"}, {"outside", "outside"}, {"want", "want"}} {
		if err := os.Rename(filepath.Join(archive, move[0]), filepath.Join(env.WorkDir, move[1])); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	if err := os.MkdirAll(env.WorkDir+"/home", 0o755); err != nil {
		return err
	}
	if err := os.Rename(archive, env.WorkDir+"/home/project"); err != nil {
		return err
	}
	if err := os.Mkdir(archive, 0o755); err != nil {
		return err
	}

	w := newWorld(env.T().(testing.TB), env.WorkDir)
	if clone != "" {
		w.Write(w.State+"/config.json", fmt.Sprintf("{\"clone\": %q}\n", clone))
	}
	for _, step := range prepare {
		step(w)
	}
	env.Cd, env.Values[worldKey{}] = w.Project, w
	env.Vars = append(env.Vars, w.Env...)
	env.Setenv("CLONE", clone)
	env.Setenv("NEW_GIT_BIN", filepath.Dir(os.Getenv("PARCAI_TEST_NEW_GIT")))
	env.Setenv("BACKEND", Backend())
	env.Setenv("WANT", env.WorkDir+"/want")
	env.Setenv("OTHER_PARCAICTL", staged("other", "parcaictl"))
	env.Defer(func() {
		w.close()
		testkit.RemoveAll(env.WorkDir)
	})
	return nil
}
