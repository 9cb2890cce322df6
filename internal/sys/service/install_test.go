package service

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/sys/statedir"
)

// recorder stands for systemctl and launchctl. It fails the call that holds $FAIL.
const recorder = `#!/bin/sh
echo "$*" >>"$HOME/calls"
case "$*" in
*"$FAIL"*) echo refused >&2; exit 1 ;;
*FragmentPath*) echo "$UNITS/$5" ;;
*is-active*.service) exit 3 ;;
*is-active* | *is-enabled* | print*parcaid) test -s "$HOME/on" ;;
*restart* | bootstrap*) echo on >"$HOME/on" ;;
*" stop "* | bootout*) : >"$HOME/on" ;;
esac
`

type stubDaemon struct{ busy, dead error }

func (d stubDaemon) MayStop() error { return d.busy }
func (d stubDaemon) Stop() error    { return d.busy }
func (d stubDaemon) Await() error   { return d.dead }

func recorded(t *testing.T, manager Manager) (s Service, files []File, calls func() string) {
	home := t.TempDir()
	for _, name := range []string{"systemctl", "launchctl"} {
		check(t, os.WriteFile(filepath.Join(home, name), []byte(recorder), 0o755))
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", home)
	t.Setenv("FAIL", "never")
	t.Setenv("XDG_CONFIG_HOME", home+"/my config")
	state, err := os.MkdirTemp("/tmp", "state") // short enough for a socket
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(state) })
	s, err = Locate(manager, statedir.Dir(state))
	check(t, err)
	t.Setenv("UNITS", s.Folder)
	files, err = s.Files("/opt/parcaid")
	check(t, err)
	return s, files, func() string {
		text, _ := os.ReadFile(home + "/calls")
		os.Remove(home + "/calls")
		return string(text)
	}
}

func wantInstalled(t *testing.T, s Service, want []File) {
	t.Helper()
	if got, err := s.Installed(); err != nil || !slices.Equal(got, want) {
		t.Errorf("installed: %v, %v; want %v", got, err, want)
	}
}

func TestInstallRepeatAndUninstall(t *testing.T) {
	for manager, verbs := range map[Manager][2]string{
		Systemd: {"--user restart parcaid.socket", "--user disable parcaid.socket"},
		Launchd: {"bootstrap " + domain(), "bootout " + agent()},
	} {
		s, files, calls := recorded(t, manager)
		// The second time nothing has to stop, so a busy daemon is no obstacle.
		for round, daemon := range []stubDaemon{{}, {busy: errors.New("busy")}} {
			changed, err := s.Install(t.Context(), files, daemon)
			check(t, err)
			if made := calls(); changed != (round == 0) || strings.Contains(made, verbs[0]) != changed || !strings.Contains(made, "enable ") {
				t.Errorf("%s, round %d: changed is %t after:\n%s", manager, round, changed, made)
			}
			wantInstalled(t, s, files)
		}
		if _, err := s.Uninstall(t.Context(), stubDaemon{busy: errors.New("busy")}); err == nil {
			t.Errorf("%s: a busy daemon's service was removed", manager)
		}
		wantInstalled(t, s, files)
		_, err := s.Uninstall(t.Context(), stubDaemon{})
		check(t, err)
		wantAll(t, calls(), verbs[1])
		wantInstalled(t, s, nil)
	}
}

func TestAFailedInstallLeavesThingsAsTheyWere(t *testing.T) {
	for _, step := range []string{"Version", "daemon-reload", "FragmentPath", " enable ", "restart"} {
		s, files, _ := recorded(t, Systemd)
		t.Setenv("FAIL", step)
		if _, err := s.Install(t.Context(), files, stubDaemon{}); err == nil || !strings.Contains(err.Error(), "refused") {
			t.Errorf("%s: got %v", step, err)
		}
		if _, err := os.Stat(os.Getenv("XDG_CONFIG_HOME")); err == nil {
			t.Errorf("%s: folders are left", step)
		}
	}
	for _, manager := range []Manager{Systemd, Launchd} {
		s, files, _ := recorded(t, manager)
		_, err := s.Install(t.Context(), files, stubDaemon{})
		check(t, err)
		moved, err := s.Files("/elsewhere/parcaid")
		check(t, err)
		if _, err := s.Install(t.Context(), moved, stubDaemon{dead: errors.New("dead")}); err == nil || !s.active(t.Context()) {
			t.Errorf("%s: got %v, or the former service is stopped", manager, err)
		}
		wantInstalled(t, s, files)
	}
}

func TestOthersFilesAreLeftAlone(t *testing.T) {
	s, files, calls := recorded(t, Systemd)
	other := s
	other.State += "/other"
	others, err := other.Files("/opt/parcaid")
	check(t, err)
	for _, text := range []string{"", "[Service]\n", "# mine\n" + files[1].Text, files[1].Text + "Nice=5\n", others[1].Text} {
		check(t, write([]File{{files[1].Path, text}}))
		_, installErr := s.Install(t.Context(), files, stubDaemon{})
		_, uninstallErr := s.Uninstall(t.Context(), stubDaemon{})
		if now, _ := os.ReadFile(files[1].Path); installErr == nil || uninstallErr == nil || string(now) != text || calls() != "" {
			t.Errorf("%q: got %v and %v", text, installErr, uninstallErr)
		}
	}
}
