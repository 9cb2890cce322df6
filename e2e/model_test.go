//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/remote"
	"github.com/parcai/parcai/e2e/internal/rig"
)

// reviewedBy makes a world whose model always says the same.
func reviewedBy(t *testing.T, says string, enabled bool) (*rig.World, *remote.Server) {
	model := remote.Serve(t)
	model.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(object{"choices": []object{{"message": object{"role": "assistant", "content": says}}}})
	})
	w := rig.New(t)
	w.Env = append(w.Env, "REVIEW_KEY=made-up-review-key")
	w.Write(w.State+"/config.json", fmt.Sprintf(`{"review": {"enabled": %t, "base_url": %q, "model": "mock", "api_key_env": "REVIEW_KEY"}}`,
		enabled, model.URL("127.0.0.1", "/v1")))
	w.Write("file", "content")
	return w, model
}

const (
	saysSafe   = `{"verdict": "safe", "reason": "it can be rebuilt"}`
	saysUnsafe = `{"verdict": "unsafe", "reason": "that is the only copy"}`
)

func TestEveryCellOfTheReviewTable(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		says                       string
		enabled, entry, escalation bool
		why                        string
	}{
		"safe":         {saysSafe, true, true, true, ""},
		"unsafe":       {saysUnsafe, true, false, false, "the only copy"},
		"switched off": {saysSafe, false, true, false, "on the host"},
		"unreachable":  {"Looks fine to me!", true, false, false, "could not review"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, model := reviewedBy(t, c.says, c.enabled)
			for flag, runs := range map[string]bool{"--no-prompt": c.entry, "--escalate": c.escalation} {
				result := started(t, w.Ctl("exec", flag, "-c", `rm -f file; echo "inside=$PARCAI"`))()
				switch {
				case !runs:
					result.refused().says(c.why, "parcaictl watch")
				case flag == "--escalate":
					result.prints("inside=\n")
				default:
					result.prints("inside=1\n")
				}
				if asked := len(model.Take()) > 0; asked != c.enabled {
					t.Errorf("%s: the model was asked: %t", flag, asked)
				}
			}
		})
	}
}

func TestWhatTheModelIsAskedAndTold(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git")
	w, model := reviewedBy(t, saysSafe, true)
	rig.Check(t, w.Command("git", "init", "-q").Run())
	w.Write(".env", "DB_PASSWORD=horse-battery-staple-77\n")
	w.Env = append(w.Env, "OPENAI_API_KEY=made-up-0123456789abcdef", "OTHER_PASSWORD=it's-9876543210")

	w.Run("exec", "--", "ls")
	started(t, w.Ctl("exec", "-c", dubious))().refused()
	started(t, w.Ctl("exec", "--escalate", "--risk", "high", "--", "true"))().refused()
	if requests := model.Take(); len(requests) > 0 {
		t.Fatalf("the model was asked about what it cannot change: %+v", requests)
	}

	w.Run("exec", "--", "rm", "-f", "it's-9876543210")
	if said := model.Take()[0].Body + w.Run("log"); strings.Contains(said, "9876543210") {
		t.Errorf("a quoted secret is in %s", said)
	}
	w.Run("exec", "-c", `rm -f file "$OPENAI_API_KEY" horse-battery-staple-77`)
	request := model.Take()[0]
	if request.Header.Get("Authorization") != "Bearer made-up-review-key" || !strings.Contains(request.Body, "rm -f file") || !strings.Contains(request.Body, "untracked") {
		t.Errorf("the model got %+v", request)
	}
	log := w.Run("log", "--json", "--kind", "command", "--verdict", "review", "--grep", "rm -f file")
	for _, secret := range []string{"0123456789abcdef", "horse-battery"} {
		if strings.Contains(request.Body+log, secret) {
			t.Errorf("%s is in %s\nor in %s", secret, request.Body, log)
		}
	}
	if !strings.Contains(log, "it can be rebuilt") {
		t.Errorf("the log has: %s", log)
	}
}
