package session

import (
	"reflect"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/clone"
)

func TestCheckpointsOfNamedPaths(t *testing.T) {
	for paths, want := range map[string]clone.CheckpointOptions{
		"":            {Clone: []string{"/"}, Home: []string{"."}},
		"/h/p/src":    {Clone: []string{"/h/p/src"}},
		"/h":          {Clone: []string{"/h"}, Home: []string{"."}},
		"/h/.notes/a": {Home: []string{".notes/a"}},
	} {
		if got, err := NamedScope("/h/p", "/h", strings.Fields(paths)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", paths, got, err)
		}
	}
	if _, err := NamedScope("/h/p", "/h", []string{"/data"}); err == nil {
		t.Error("a path that no checkpoint covers was accepted")
	}
}
