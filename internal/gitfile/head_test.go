package gitfile

import (
	"path/filepath"
	"strings"
	"testing"
)

var heads = map[string]string{
	"ref: refs/heads/main\n": "refs/heads/main", "ref:refs/heads/é/x \r\n": "refs/heads/é/x",
	strings.Repeat("a", 40) + "\n": "", "": "", "ref: /etc/passwd": "", "ref: config": "", "ref: refs/../config": "",
	"ref: refs//x": "", "ref: refs/heads/": "", "ref: refs/a\nb": "", "ref: refs/a\x00": "", "ref: refs/heads/.invalid": "",
}

func TestHeadRef(t *testing.T) {
	for head, want := range heads {
		if got := HeadRef([]byte(head)); got != want {
			t.Errorf("HeadRef(%q) = %q, want %q", head, got, want)
		}
	}
}

func FuzzHead(f *testing.F) {
	for head := range heads {
		f.Add([]byte(head))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if ref := HeadRef(data); ref != "" && (!filepath.IsLocal(ref) || filepath.Clean(ref) != ref) {
			t.Errorf("unsafe ref %q", ref)
		}
	})
}
