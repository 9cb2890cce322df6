package mcpserver

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/parcai/parcai/internal/testkit"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func termsOf(project string, flags *parcaiv1.Flags, timeoutMs uint64) terms {
	return terms{&parcaiv1.ExecStart{Target: &parcaiv1.Target{Project: []byte(project)}, Flags: flags, TimeoutMs: timeoutMs}}
}

func TestFolderStaysInTheProject(t *testing.T) {
	root := testkit.TempDir(t)
	project := root + "/p"
	for _, err := range []error{os.Mkdir(project, 0o700), os.Symlink("p", root+"/alias"), os.Symlink("..", project+"/out")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for cwd, want := range map[string]string{
		"": project, "a/../staged": project + "/staged", project + "/a": project + "/a", root + "/alias/a": project + "/a",
		"..": "", "../p2": "", project + "2": "", "/": "", "out": "", "out/missing": "",
	} {
		if got, err := termsOf(project, nil, 0).folder(cwd); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v; want %q", cwd, got, err, want)
		}
	}
}

func TestTimeout(t *testing.T) {
	for _, test := range []struct {
		longest uint64
		asked   float64
		want    uint64 // zero is a refusal
	}{
		{0, 0, defaultTimeoutMs}, {5000, 0, 5000}, {5000, 5, 5000}, {5000, 1e-9, 1}, {0, 86400, 86400_000},
		{5000, 5.1, 0}, {5000, -1, 0}, {0, 1e300, 0},
	} {
		if got, err := termsOf("/p", nil, test.longest).timeoutMs(test.asked); got != test.want || (err != nil) != (test.want == 0) {
			t.Errorf("%+v gives %d, %v", test, got, err)
		}
	}
}

func TestEscalationLiftsNoRestriction(t *testing.T) {
	call := runInput{Command: "true", Escalate: true, Risk: "high"}
	for name, flags := range map[string]*parcaiv1.Flags{
		"--no-network": {NoNetwork: true}, "--secrets": {Secrets: true}, "--deny": {Deny: [][]byte{[]byte("x")}},
	} {
		if _, err := termsOf("/p", flags, 0).request(call); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("with %s: %v", name, err)
		}
	}
	fixed := termsOf("/p", &parcaiv1.Flags{Mode: parcaiv1.Mode_MODE_APPLY}, 0)
	before := proto.Clone(fixed.start)
	start, err := fixed.request(call)
	if err != nil || !start.GetEscalate() || start.GetYes() || start.GetCanPrompt() ||
		start.GetRisk() != parcaiv1.Risk_RISK_HIGH || start.GetFlags().GetMode() != parcaiv1.Mode_MODE_UNSPECIFIED {
		t.Errorf("got %v, %v", start, err)
	}
	if !proto.Equal(fixed.start, before) {
		t.Errorf("a call changed the terms to %v", fixed.start)
	}
}

func TestLongListingKeepsWhatNeedsADecision(t *testing.T) {
	const many = 5000
	list := newListing("/p")
	for i := range many {
		list.add(&parcaiv1.StatusResponse{Changes: []*parcaiv1.Change{{Path: fmt.Appendf(nil, "a/%d", i)}}})
	}
	list.add(&parcaiv1.StatusResponse{Changes: []*parcaiv1.Change{
		{Path: []byte("z/.git/HEAD"), GitFolder: []byte("z/.git")}, {Path: []byte("z/\xff"), Held: "it runs"},
	}})
	got := list.finish()
	if got.Total != many+2 || got.Cut+len(got.Changes) != many+1 || len(got.Changes) > 300 || !strings.Contains(got.Notices, "is cut") {
		t.Errorf("%d in all, %d listed, %d cut: %q", got.Total, len(got.Changes), got.Cut, got.Notices)
	}
	if held := got.Changes[len(got.Changes)-1]; held.Path != `"z/\xff"` {
		t.Errorf("the last is %+v", held)
	}
}
