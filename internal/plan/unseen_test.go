package plan

import (
	"os"
	"testing"
)

// A session's first plan is made before its private folders, in which the home may lie.
func TestShownHooksAreNotCalledSkippedInANewSession(t *testing.T) {
	in := realInput(t, "gh/pre-commit*")
	for _, folder := range []string{in.privateHome(), in.privateTmp(), in.privateVarTmp()} {
		if err := os.Remove(folder); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(in.Home+"/.gitconfig", []byte("[core]\nhooksPath = ~/gh\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p, notices, err := Build(in)
	if err != nil || len(notices) > 0 || !p.inside(newHost(disk{})).shows(in.Home+"/gh/pre-commit") {
		t.Errorf("notices %v, error %v", notices, err)
	}
}
