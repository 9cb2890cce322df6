package policy

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestPresetsComeFromTheUsersFileAlone(t *testing.T) {
	load := func(name, agents string) (*Layers, error) {
		folder := t.TempDir()
		if err := os.WriteFile(filepath.Join(folder, name), []byte("\uFEFF{\"agents\": "+agents+"}\r\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return Load(Sources{UserFile: filepath.Join(folder, "user.json"), Project: folder, Home: t.TempDir()})
	}
	const good = `{"Tool": {"like": "pi", "folder": "~/.tool/", "variable": "TOOL_HOME", "settings": ["*.json"], "hosts": ["api.example.com"], "unprompted": "-y"}}`
	layers, err := load("user.json", good)
	if err != nil {
		t.Fatal(err)
	}
	got := layers.Agents()
	want := []Agent{{"Tool", "pi", ".tool", "TOOL_HOME", []string{"api.example.com"}, []string{"*.json"}, "-y", layers.user.file + ":1"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if _, err := load(ProjectFile, good); err == nil || !strings.Contains(err.Error(), "a project may not") {
		t.Errorf("in a project: %v", err)
	}
	for _, bad := range []string{`"folder": "~"`, `"folder": "/etc"`, `"folder": "~/../x"`, `"settings": ["../.ssh"]`, `"settings": ["["]`, `"variable": "A=b"`, `"hook": ""`} {
		if _, err := load("user.json", `{"a": {`+bad+`}}`); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
}
