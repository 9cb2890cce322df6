package broker

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/brokercall"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/testkit"
)

type quietSandbox struct{ Sandbox }

func (quietSandbox) Tell(problem.Notice) {}

func serve(t *testing.T, handler Handler) string {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(Serve(listener, quietSandbox{}, map[string]Handler{"verb": handler}))
	t.Setenv(brokercall.Variable, socket)
	return socket
}

func TestACallPassesItsStreams(t *testing.T) {
	serve(t, func(_ context.Context, call Call) (int, error) {
		if len(call.Args) == 0 {
			return 0, problem.New("no \x1b[2J").Hint("try again")
		}
		_, _ = io.WriteString(call.Stderr, strings.Join(call.Args, "|"))
		_, err := io.Copy(call.Stdout, call.Stdin)
		return 7, err
	})
	input := make([]byte, 3*brokercall.MaxFrame+1)
	_, _ = rand.Read(input)
	var stdout, stderr bytes.Buffer
	code := brokercall.Call("verb", []string{"a b", ""}, bytes.NewReader(input), &stdout, &stderr)
	if code != 7 || !bytes.Equal(stdout.Bytes(), input) || stderr.String() != "a b|" {
		t.Errorf("got %d, %d bytes and %q", code, stdout.Len(), &stderr)
	}
	for verb, want := range map[string]string{"verb": "hint: try again\n", "other": `does not serve "other"`} {
		stderr.Reset()
		code := brokercall.Call(verb, nil, nil, nil, &stderr)
		if code != brokercall.Failed || !strings.Contains(stderr.String(), want) || strings.Contains(stderr.String(), "\x1b") {
			t.Errorf("%s: got %d and %q", verb, code, &stderr)
		}
	}
}

func TestAHandlerHearsThatItsCallerHasLeft(t *testing.T) {
	began, left := make(chan struct{}), make(chan struct{})
	socket, err := net.Dial("unix", serve(t, func(ctx context.Context, _ Call) (int, error) {
		close(began)
		<-ctx.Done()
		close(left)
		return 0, nil
	}))
	if err == nil {
		err = (&brokercall.Conn{Stream: socket}).Send(brokercall.Request, []byte("verb"))
	}
	if err != nil {
		t.Fatal(err)
	}
	<-began
	socket.Close()
	<-left
}

// slowReader takes longer than a command's WaitDelay over its first piece.
type slowReader struct{ got int }

func (r *slowReader) Write(data []byte) (int, error) {
	if r.got == 0 {
		time.Sleep(100 * time.Millisecond)
	}
	r.got += len(data)
	return len(data), nil
}

func TestRunLosesNoOutputToASlowReader(t *testing.T) {
	command, reader := exec.Command("sh", "-c", "printf a; sleep 0.01; printf bc; exit 3"), &slowReader{}
	command.Stdout, command.WaitDelay = reader, time.Millisecond
	endless, _ := io.Pipe()
	defer endless.Close()
	if code, err := Run(command, endless); code != 3 || err != nil || reader.got != 3 {
		t.Errorf("got %d, %v and %d bytes", code, err, reader.got)
	}
}

func TestSettingsAreGitsOwnButForTheProjectsFiles(t *testing.T) {
	git, home := testkit.Need(t, "git"), testkit.TempDir(t)
	project := home + "/work/app"
	host := &Host{Project: project, Home: home, Git: gitfile.Layout{GitDir: project + "/.git", CommonDir: project + "/.git"}, Environ: []string{
		"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=t.Sub.Env", "GIT_CONFIG_VALUE_0=it's",
	}}
	run := func(env []string, args ...string) string {
		command := exec.Command(git, args...)
		command.Dir, command.Env = project, slices.Concat(env, host.Environ)
		out, _ := command.Output()
		return strings.TrimSpace(string(out))
	}
	write := func(name, content string) {
		if os.MkdirAll(filepath.Dir(home+"/"+name), 0o755) != nil || os.WriteFile(home+"/"+name, []byte(content), 0o644) != nil {
			t.Fatal("cannot write", name)
		}
	}
	global := "[include]\npath = work/app/shared\n"
	for name, condition := range map[string]string{
		"dir": "gitdir:~/work/", "case": "gitdir/i:APP/", "far": "gitdir:~/other/", "branch": "onbranch:feat/", "main": "onbranch:main",
		"url": "hasconfig:remote.*.url:https://corp/**", "foreign": "hasconfig:remote.*.url:https://else/**",
	} {
		write(name, "[t]\n"+name+" = yes\n")
		global += "[includeIf \"" + condition + "\"]\npath = " + name + "\n"
	}
	write(".gitconfig", global)
	write("work/app/shared", "[t]\nplanted = yes\n")
	run(nil, "init", "-b", "feat/x")
	run(nil, "remote", "add", "origin", "https://corp/a/b")
	host.Load(&Files{})
	for _, name := range strings.Fields("t.dir t.case t.far t.branch t.main t.url t.foreign t.Sub.env remote.origin.url") {
		if got, want := host.Settings.Get(name), run(nil, "config", name); got != want {
			t.Errorf("%s is %q, and git says %q", name, got, want)
		}
	}
	if host.Settings.Get("t.planted") != "" || run(nil, "config", "t.planted") != "yes" {
		t.Error("only git should read the project's file")
	}
	odd := gitfile.Settings{gitfile.SettingNamed("t.a=b.c", "'' !x'"), gitfile.SettingNamed("t.d", "e=f'")}
	for _, s := range odd {
		if got := run([]string{"GIT_CONFIG_PARAMETERS=" + odd.Parameters()}, "config", s.Name()); got != s.Value {
			t.Errorf("git reads %s as %q", s.Name(), got)
		}
	}
}

func TestNoVariableLeadsToWhatACommandWrote(t *testing.T) {
	host := &Host{Project: "/no/app", Granted: []string{"/no/rw"}, Environ: []string{
		"PATH=/no/app/bin:bin", "PYTHONPATH=src", "LD_LIBRARY_PATH=/no/lib:/no/rw/lib:", "NODE_OPTIONS=--require ./hook.js",
		"DOCKER_CONFIG=/no/app/.docker", "RUBYOPT=-r /no/rw/x", "BASH_ENV=rc", "NODE_ENV=test", "IMAGE=corp/app",
	}}
	const want = "PATH=/usr/bin:/bin LD_LIBRARY_PATH=/no/lib NODE_ENV=test IMAGE=corp/app"
	if got := strings.Join(host.Environment(), " "); got != want {
		t.Errorf("got %s", got)
	}
}
