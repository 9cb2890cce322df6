package service

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/deploy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/testkit"
)

var oddNames = []string{"plain", "two  words", "100%h $HOME ${X}", `it's "so" \n`, "a&b<c>--é;#"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shipped(t *testing.T, name string) string {
	t.Helper()
	text, err := deploy.Files.ReadFile(name)
	check(t, err)
	return string(text)
}

// verify fails on any complaint, and returns systemd's own reading of the units.
func verify(t *testing.T, files []File) string {
	t.Helper()
	check(t, write(files))
	run := func(level string) string {
		command := exec.Command(testkit.Need(t, "systemd-analyze"), "--user", "--man=no", "verify", files[0].Path, files[1].Path)
		command.Env = []string{"HOME=/home/someone", "XDG_RUNTIME_DIR=" + t.TempDir(), "SYSTEMD_LOG_LEVEL=" + level,
			"SYSTEMD_ENVIRONMENT_GENERATOR_PATH=" + t.TempDir()}
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s\n%v", err, out, files)
		}
		return string(out)
	}
	if said := run("info"); strings.Contains(said, "parcaid") {
		t.Errorf("systemd complains: %s", said)
	}
	return run("debug")
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestSystemdReadsTheShippedUnits(t *testing.T) {
	folder := t.TempDir()
	unit := shipped(t, "systemd/"+serviceUnit)
	wantAll(t, unit, "ExecStart=/usr/bin/parcaid ")
	wantAll(t, verify(t, []File{
		{filepath.Join(folder, socketUnit), shipped(t, "systemd/"+socketUnit)},
		// The program must exist.
		{filepath.Join(folder, serviceUnit), strings.Replace(unit, "/usr/bin/parcaid", "/bin/true", 1)},
	}), "ListenStream: /home/someone/.parcai/run/parcaid.sock\n", "Environment: PARCAI_HOME=/home/someone/.parcai\n",
		"SocketMode: 0600", "DirectoryMode: 0700", "Type: notify", "Restart: on-failure", "KillMode: mixed", "OOMPolicy: continue")
}

func TestSystemdReadsPathsAsText(t *testing.T) {
	for _, name := range oddNames {
		s := Service{Manager: Systemd, Folder: t.TempDir(), State: statedir.Dir("/state/" + name)}
		// verify fails unless it finds the program at the path that it read.
		program := filepath.Join(t.TempDir(), name, "parcaid")
		check(t, os.Mkdir(filepath.Dir(program), 0o755))
		check(t, os.WriteFile(program, []byte("#!/bin/sh\n"), 0o755))
		files, err := s.Files(program)
		check(t, err)
		read := verify(t, files)
		// It prints an address with C's escapes.
		address := strings.NewReplacer(`\`, `\\`, `'`, `\'`, `"`, `\"`, "é", `\303\251`).Replace(s.State.Socket())
		wantAll(t, read, "ListenStream: "+address+"\n", "Environment: PARCAI_HOME="+string(s.State)+"\n")
		// And the command line as a shell would take it.
		_, line, _ := strings.Cut(read, "Command Line: ")
		line, _, _ = strings.Cut(line, "\n")
		words, err := exec.Command("/bin/sh", "-c", `printf '%s\n' `+line).Output()
		check(t, err)
		if !strings.HasSuffix("\n"+string(words), "\n"+program+"\n--service\n") {
			t.Errorf("for %q systemd would run %s", program, line)
		}
	}
}

func TestThePlistHoldsPathsAsText(t *testing.T) {
	parse := func(text, program, state string) {
		var plist struct {
			Keys      []string   `xml:"dict>key"`
			Strings   []string   `xml:"dict>string"`
			Arguments []string   `xml:"dict>array>string"`
			Inner     []string   `xml:"dict>dict>key"`
			State     []string   `xml:"dict>dict>string"`
			Off       []struct{} `xml:"dict>dict>false"`
		}
		check(t, xml.Unmarshal([]byte(text), &plist))
		if plist.Keys[0] != "Label" || plist.Strings[0] != label || len(plist.Off) != 1 ||
			!slices.Equal(plist.Inner, []string{"PARCAI_HOME", "SuccessfulExit"}) ||
			!slices.Equal(plist.Arguments, []string{program, "--service"}) || !slices.Equal(plist.State, []string{state}) {
			t.Errorf("got %+v from:\n%s", plist, text)
		}
	}
	parse(shipped(t, "launchd/"+agentFile), "/usr/local/bin/parcaid", "")
	for _, name := range append(oddNames, "<string></string>") {
		files, err := Service{Manager: Launchd, Folder: "/agents", State: statedir.Dir("/state/" + name)}.Files("/bin/" + name)
		check(t, err)
		parse(files[0].Text, "/bin/"+name, "/state/"+name)
	}
}

func TestPathsThatNoFileCanHoldAreRefused(t *testing.T) {
	for manager, limit := range map[Manager]int{Systemd: 107, Launchd: 103} {
		longest := "/" + strings.Repeat("x", limit-len("//run/parcaid.sock"))
		_, err := Service{Manager: manager, State: statedir.Dir(longest)}.Files("/p")
		check(t, err)
		for _, bad := range [][2]string{{"/p", longest + "x"}, {"/p", "/a\nb"}, {"/a\rb", "/s"}, {"/p", "/\xff"}, {"/\uffff", "/s"}} {
			if _, err := (Service{Manager: manager, State: statedir.Dir(bad[1])}).Files(bad[0]); problem.HintOf(err) == "" {
				t.Errorf("%s, %q: got %v", manager, bad, err)
			}
		}
	}
}

func TestAppArmorParsesTheProfile(t *testing.T) {
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin")
	parser := testkit.Need(t, "apparmor_parser")
	parse := func(profile string) error {
		command := exec.Command(parser, "-Q", "-K")
		command.Stdin = strings.NewReader(profile)
		out, err := command.CombinedOutput()
		t.Logf("%s", out)
		return err
	}
	profile := shipped(t, "apparmor/parcaid")
	wantAll(t, profile, "\nabi <abi/4.0>,\n", "\nprofile parcaid /usr/bin/parcaid flags=(unconfined) {\n  userns,\n")
	if _, err := os.Stat("/etc/apparmor.d/abi/4.0"); err != nil {
		t.Log("this AppArmor is older than 4, so the abi and the userns rule go unchecked")
		profile = strings.NewReplacer("abi/4.0", "abi/3.0", "  userns,\n", "").Replace(profile)
	}
	check(t, parse(profile))
	if parse(strings.Replace(profile, "{", "{ nonsense", 1)) == nil {
		t.Error("the parser takes a broken profile too")
	}
}
