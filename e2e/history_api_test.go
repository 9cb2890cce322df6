//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/cli/rpc"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func TestAReaderOfAStepGetsOnlyWhatItMaySee(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	kept := w.Outside + "/real"
	w.Write("edited", "before")
	w.Write("private", "private words")
	w.Write(".env", "A_TOKEN=aaaa11110real0bbbb\n")
	w.Write(kept, "outside words")
	w.Run("exec", "--yes", "--rw", w.Outside, "-c", "printf after >edited; rm private "+kept+"; echo PORT=1 >>.env")
	w.Run("exec", "-c", "printf later >edited")
	connected, err := client.Connect(t.Context(), client.Options{StateDir: w.State, NoStart: true})
	rig.Check(t, err)
	defer connected.Close()
	api, target := connected.API(), &parcaiv1.Target{Cwd: []byte(w.Project), Home: []byte(w.Home)}

	version := func(path string, side parcaiv1.Side) (content string, err error) {
		stream, err := api.GetFile(t.Context(), &parcaiv1.GetFileRequest{Target: target, Path: []byte(path), Side: side, Step: 1})
		rig.Check(t, err)
		err = rpc.Receive(stream, func(chunk *parcaiv1.GetFileResponse) error {
			content += string(chunk.GetContent())
			return nil
		})
		return content, err
	}
	fake, _ := version(".env", parcaiv1.Side_SIDE_HOST)
	if !strings.HasPrefix(fake, "A_TOKEN=") || strings.Contains(fake, "0real0") {
		t.Errorf(".env before the step: %q", fake)
	}
	for path, want := range map[string][2]string{"edited": {"before", "after"}, "private": {"private words", ""}, ".env": {fake, fake + "PORT=1\n"}} {
		for i, side := range []parcaiv1.Side{parcaiv1.Side_SIDE_HOST, parcaiv1.Side_SIDE_CLONE} {
			if got, err := version(path, side); err != nil || got != want[i] {
				t.Errorf("%s, %s: got %q, %v", path, side, got, err)
			}
		}
	}
	if got, err := version("other", parcaiv1.Side_SIDE_HOST); err == nil {
		t.Errorf("a file that the step did not change gave %q", got)
	}

	for _, flags := range []*parcaiv1.Flags{nil, {Deny: rpc.Bytes("private")}} {
		stream, err := api.Show(t.Context(), &parcaiv1.ShowRequest{Target: target, Step: 1, Paths: rpc.Bytes(".", kept), Flags: flags})
		rig.Check(t, err)
		var patch string
		rig.Check(t, rpc.Receive(stream, func(part *parcaiv1.ShowResponse) error {
			patch += string(part.GetPatch())
			return nil
		}))
		for words, want := range map[string]bool{"+after": true, "private words": flags == nil, "outside words": flags == nil} {
			if strings.Contains(patch, words) != want {
				t.Errorf("flags %v: want %q shown to be %v:\n%s", flags, words, want, patch)
			}
		}
	}
}
