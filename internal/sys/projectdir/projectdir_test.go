package projectdir

import "testing"

func TestUnfit(t *testing.T) {
	const system = "it is a system folder"
	for folder, want := range map[string]string{
		"/": "it is the whole filesystem", "/srv/me": "it is your home folder", "/srv": "it holds your home folder",
		"/tmp": system, "/etc": system, "/proc": system, "/dev/shm/a": system, "/sys/fs": system,
		"/srv/m": "", "/srv/me/app": "", "/usr/src/app": "", "/develop": "",
	} {
		if got := Unfit(folder, []string{"/srv/me"}); got != want {
			t.Errorf("%s: got %q, want %q", folder, got, want)
		}
	}
}
