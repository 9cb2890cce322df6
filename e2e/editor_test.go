//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/e2e/internal/rig"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func TestAnEditorGetsBothVersionsAndTheStepsPaths(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("edited", "before")
	w.Write("deleted", "gone")
	w.Write("calm", "the same")
	w.Run("exec", "-c", `printf after >edited; rm deleted; mkdir new; ln -s "$HOME/.ssh/id" new/link`)
	connected, err := client.Connect(t.Context(), client.Options{StateDir: w.State, NoStart: true})
	rig.Check(t, err)
	defer connected.Close()
	target := &parcaiv1.Target{Cwd: []byte(w.Project), Home: []byte(w.Home)}
	version := func(step uint64, path string, side parcaiv1.Side) (content string, err error) {
		stream, err := connected.API().GetFile(t.Context(), &parcaiv1.GetFileRequest{Target: target, Path: []byte(path), Side: side, Step: step})
		for err == nil {
			var chunk *parcaiv1.GetFileResponse
			chunk, err = stream.Recv()
			content += string(chunk.GetContent())
		}
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return content, err
	}
	wantVersions := func(step uint64) {
		t.Helper()
		for path, want := range map[string][2]string{"edited": {"before", "after"}, "deleted": {"gone", ""}, "new/link": {"", w.Home + "/.ssh/id"}} {
			for i, side := range []parcaiv1.Side{parcaiv1.Side_SIDE_HOST, parcaiv1.Side_SIDE_CLONE} {
				if got, err := version(step, path, side); err != nil || got != want[i] {
					t.Errorf("step %d, %s, %s: got %q, %v", step, path, side, got, err)
				}
			}
		}
	}
	wantVersions(0)
	if got, err := version(0, "calm", parcaiv1.Side_SIDE_HOST); err == nil {
		t.Errorf("a file with no change gave %q", got)
	}

	w.Run("discard", "deleted")
	w.Run("apply")
	wantVersions(1)
	timeline, err := connected.API().Timeline(t.Context(), &parcaiv1.TimelineRequest{Target: target, Paths: true})
	rig.Check(t, err)
	if got := fmt.Sprintf("%s %s", timeline.GetSteps()[0].GetPaths(), timeline.GetSteps()[1].GetPaths()); got != "[edited new/link] [deleted]" {
		t.Errorf("the steps cover %s", got)
	}
}

func TestAnEditorIsToldOfChangesThatItsDiffCannotShow(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for _, name := range []string{"both", "ends", "mode", "text"} {
		w.Write(name, "a\n")
	}
	w.Run("exec", "-c", `chmod +x both mode; printf 'a\r\n' | tee both >ends; echo b >text`)
	connected, err := client.Connect(t.Context(), client.Options{StateDir: w.State, NoStart: true})
	rig.Check(t, err)
	defer connected.Close()
	stream, err := connected.API().Status(t.Context(), &parcaiv1.StatusRequest{Target: &parcaiv1.Target{Cwd: []byte(w.Project), Home: []byte(w.Home)}})
	rig.Check(t, err)
	page, err := stream.Recv()
	rig.Check(t, err)
	got := ""
	for _, change := range page.GetChanges() {
		got += fmt.Sprintf("%s:%s ", change.GetPath(), change.GetSlight())
	}
	if got != "both:SLIGHT_UNSPECIFIED ends:SLIGHT_LINE_ENDS mode:SLIGHT_MODE text:SLIGHT_UNSPECIFIED " {
		t.Errorf("got %s", got)
	}
}
