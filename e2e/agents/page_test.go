//go:build agents && linux

package agents

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

const (
	pageVariable    = "PARCAI_TEST_API_PAGE"
	grpcurlVariable = "PARCAI_TEST_GRPCURL"
)

// handOverPage runs while the checkout and the caller's PATH are within reach.
// What it cannot find, the test reports.
func handOverPage() {
	page, _ := os.ReadFile("../../docs/api.md")
	grpcurl, _ := exec.LookPath("grpcurl")
	os.Setenv(pageVariable, string(page))
	os.Setenv(grpcurlVariable, grpcurl)
}

func TestTheAPIPagesGrpcurlCallWorks(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```sh\n([^`]*grpcurl[^`]*)```.*?```json\n([^`]+)```").FindStringSubmatch(os.Getenv(pageVariable))
	if blocks == nil {
		t.Fatal("docs/api.md shows no grpcurl call with its answer")
	}
	grpcurl, err := exec.LookPath(os.Getenv(grpcurlVariable))
	if err != nil {
		testkit.Missing(t, "PATH has no grpcurl that every user can run")
	}
	w := rig.New(t)
	rig.Check(t, os.Symlink(grpcurl, w.Home+"/bin/grpcurl"))
	w.Write("notes/today", "kept\n")
	out, err := w.Command("sh", "-ec", blocks[1]).CombinedOutput()
	if err != nil || !strings.Contains(string(out), blocks[2]) {
		t.Errorf("want an answer that starts\n%sgot %v:\n%s", blocks[2], err, out)
	}
	if w.Read("notes/today") != "kept\n" {
		t.Error("the command was run")
	}
}
