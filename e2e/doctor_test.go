//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"

	"github.com/parcai/parcai/e2e/internal/rig"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

type diagnosis struct {
	OK      bool
	Backend string
	Checks  []struct{ Name, Result, Detail, Hint string }
	Gaps    []string
	Notes   []struct{ Message, Hint string }
}

// others lists the checks with any other result, as "name:result".
func (d diagnosis) others(result string) string {
	var names []string
	for _, check := range d.Checks {
		if check.Result != result {
			names = append(names, check.Name+":"+check.Result)
		}
	}
	return strings.Join(names, " ")
}

// doctorWorld makes its temporary files in Outside, where leftovers show.
func doctorWorld(t *testing.T) *rig.World {
	w := rig.New(t)
	w.Env = append(w.Env, "TMPDIR="+w.Outside)
	return w
}

func diagnose(t *testing.T, command *exec.Cmd, status int) (found diagnosis) {
	t.Helper()
	out, err := command.Output()
	if json.Unmarshal(out, &found) != nil || rig.Status(err) != status || found.OK != (status == 0) || len(found.Checks) != 20 {
		t.Fatalf("want status %d and every check, got %v:\n%s", status, err, out)
	}
	return found
}

func wantNoTraceOfDoctor(t *testing.T, w *rig.World) {
	t.Helper()
	for _, folder := range []string{w.Outside, w.Project, w.State + "/sessions"} {
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Errorf("left in %s: %v", folder, left)
		}
	}
	if sessions := w.Run("session", "list"); sessions != "" {
		t.Errorf("sessions are left:\n%s", sessions)
	}
}

func TestDoctorProvesEveryGuaranteeOutsideAProject(t *testing.T) {
	t.Parallel()
	w := doctorWorld(t)
	command := w.Ctl("doctor", "--json")
	command.Dir = "/"
	found := diagnose(t, command, 0)
	if found.others("holds") != "" || found.Backend == "" {
		t.Errorf("got %+v", found)
	}
	if landlockABI() < 9 && len(found.Gaps) == 0 {
		t.Error("the kernel's gap is not named")
	}
	wantNoTraceOfDoctor(t, w)
}

func TestDoctorCopesWithAnyConfiguration(t *testing.T) {
	t.Parallel()
	const noSwap = "swap:not_checked"
	const offline = "filter_refuses:not_checked filter_allows:not_checked " + noSwap + " push:not_checked"
	for name, test := range map[string]struct{ config, want string }{
		"no network": {`{"network": false}`, offline},
		"allowlist":  {`{"network": {"allowlist": ["example.test"], "ask": true}}`, "filter_allows:not_checked " + noSwap},
		"blocklist":  {`{"network": {"blocklist": ["example.test"], "upstream_proxy": "http://127.0.0.1:1"}}`, noSwap},
		"ca_file":    {`{"network": {"blocklist": ["example.test"], "ca_file": "~/ca.pem"}}`, offline},
		"masking":    {`{"secrets": true, "clone": "copy"}`, noSwap},
		"on_exit":    {`{"on_exit": "apply", "toolchains": false, "verbose": true}`, ""},
		"review":     {`{"review": {"enabled": true, "base_url": "http://127.0.0.1:1/v1", "model": "m"}}`, ""},
		"allow rule": {`{"commands": [{"match": "*", "action": "allow"}]}`, ""},
		"ask rule":   {`{"commands": [{"match": "*", "action": "ask"}]}`, ""},
		"deny":       {`{"deny": [".env"]}`, "mask_default:not_checked mask_file:not_checked"},
		"rw":         {`{"rw": ["~"]}`, "write_outside:not_checked"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := doctorWorld(t)
			// Whatever is dialled is the test's own, and must stay unused.
			unused, err := net.Listen("tcp", "127.0.0.1:0")
			rig.Check(t, err)
			dialled := make(chan bool)
			go func() { _, err := unused.Accept(); unused.Close(); dialled <- err == nil }()
			w.Write(w.State+"/config.json", strings.ReplaceAll(test.config, "127.0.0.1:1", unused.Addr().String()))
			if found := diagnose(t, w.Ctl("doctor", "--json"), 0); found.others("holds") != test.want {
				t.Errorf("want %q, got %+v", test.want, found)
			}
			if unused.Close(); <-dialled {
				t.Error("the configured server was dialled")
			}
			wantNoTraceOfDoctor(t, w)
		})
	}
}

func TestDoctorDoesNotWaitForAWatcher(t *testing.T) {
	t.Parallel()
	w := doctorWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.Run("daemon", "start")
	watch, err := parcaiv1.NewParcaiClient(rig.Dial(t, w.Daemon().Socket)).Watch(ctx, &parcaiv1.WatchRequest{})
	rig.Check(t, err)
	_, err = watch.Recv()
	rig.Check(t, err)
	if found := diagnose(t, w.Ctl("doctor", "--json"), 0); found.others("holds") != "" {
		t.Errorf("got %+v", found)
	}
}

func TestDoctorReportsABrokenConfiguration(t *testing.T) {
	t.Parallel()
	w := doctorWorld(t)
	w.Write(w.State+"/config.json", `{"denny": []}`)
	found := diagnose(t, w.Ctl("doctor", "--json"), 1)
	if found.others("not_checked") != "daemon:holds config:failed" || !strings.Contains(found.Checks[1].Detail, `config.json:1: unknown key "denny"`) {
		t.Errorf("got %+v", found)
	}
	wantNoTraceOfDoctor(t, w)
}

func TestDoctorDoesNotBlameTheConfigurationForABackend(t *testing.T) {
	t.Parallel()
	w := doctorWorld(t)
	found := diagnose(t, w.Ctl("doctor", "--json", "--backend", "sandbox-exec"), 1)
	if found.others("not_checked") != "daemon:holds config:holds run:failed" || !strings.Contains(found.Checks[2].Detail, "cannot run commands on linux") {
		t.Errorf("got %+v", found)
	}
}

func TestDoctorCleansUpWhenInterrupted(t *testing.T) {
	t.Parallel()
	w := doctorWorld(t)
	command := w.Ctl("doctor")
	rig.Check(t, command.Start())
	rig.Eventually(t, "a session", func() bool {
		sessions, _ := os.ReadDir(w.State + "/sessions")
		return len(sessions) > 0
	})
	// Not INT, which a shell's background job inherits as ignored.
	rig.Check(t, command.Process.Signal(syscall.SIGTERM))
	if status := rig.Status(command.Wait()); status != 128+int(syscall.SIGTERM) && status != 0 {
		t.Errorf("got status %d", status)
	}
	wantNoTraceOfDoctor(t, w)
}

func TestDoctorNamesTheFixWhereNothingRuns(t *testing.T) {
	t.Parallel()
	w := doctorWorld(t)
	// The limit is that of the test's own user namespace, not the host's.
	command := w.Command("sh", "-c", `echo 0 >/proc/sys/user/max_user_namespaces || exit
		parcaictl doctor --json; status=$?; parcaictl daemon stop; exit $status`)
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	found := diagnose(t, command, 1)
	if found.others("not_checked") != "daemon:holds config:holds run:failed" || !strings.Contains(found.Checks[2].Hint, "sysctl user.max_user_namespaces") {
		t.Errorf("got %+v", found)
	}
	wantNoTraceOfDoctor(t, w)
}

// sham is a daemon that confines nothing. It claims to have fallen back to bubblewrap.
type sham struct {
	parcaiv1.UnimplementedParcaiServer
	socket string
}

func (s sham) GetDaemon(context.Context, *parcaiv1.GetDaemonRequest) (*parcaiv1.GetDaemonResponse, error) {
	return &parcaiv1.GetDaemonResponse{Version: rig.OtherVersion, Socket: []byte(s.socket)}, nil
}

func (sham) ListSessions(context.Context, *parcaiv1.ListSessionsRequest) (*parcaiv1.ListSessionsResponse, error) {
	return &parcaiv1.ListSessionsResponse{}, nil
}

func (sham) Secrets(context.Context, *parcaiv1.SecretsRequest) (*parcaiv1.SecretsResponse, error) {
	return &parcaiv1.SecretsResponse{Masking: true}, nil
}

func (sham) Exec(stream parcaiv1.Parcai_ExecServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	start := request.GetStart()
	if start.GetFlags().GetBackend() == "namespaces" {
		return syscall.EPERM
	}
	reply := &parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Profile{Profile: &parcaiv1.Profile{Backend: "bubblewrap", Network: "open"}}}
	if !start.GetDryRun() {
		var argv []string
		for _, argument := range start.GetArgv() {
			argv = append(argv, string(argument))
		}
		if start.Script != nil {
			argv = []string{"/bin/sh", "-c", string(start.GetScript())}
		}
		command := exec.Command(argv[0], argv[1:]...)
		command.Dir = string(start.GetTarget().GetCwd())
		for _, setting := range start.GetEnviron() {
			command.Env = append(command.Env, string(setting))
		}
		out, err := command.Output()
		if err != nil {
			return err
		}
		reply.Message = &parcaiv1.ExecResponse_Stdout{Stdout: out}
	}
	_ = stream.Send(reply)
	return stream.Send(&parcaiv1.ExecResponse{Message: &parcaiv1.ExecResponse_Exit{Exit: &parcaiv1.Exit{}}})
}

func TestDoctorExposesADaemonThatConfinesNothing(t *testing.T) {
	t.Parallel()
	w := doctorWorld(t)
	daemon := sham{socket: w.State + "/run/parcaid.sock"}
	rig.Check(t, os.MkdirAll(w.State+"/run", 0o700))
	listener, err := net.Listen("unix", daemon.socket)
	rig.Check(t, err)
	server := grpc.NewServer()
	parcaiv1.RegisterParcaiServer(server, daemon)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	found := diagnose(t, w.Ctl("doctor", "--json"), 1)
	if got := found.others("failed"); got != "daemon:holds config:holds run:holds apply:not_checked undo:not_checked" {
		t.Errorf("these did not fail: %s\n%+v", got, found)
	}
	for _, want := range []string{"parcaid is version " + rig.OtherVersion, "the namespaces backend does not work: operation not permitted"} {
		if !slices.ContainsFunc(found.Notes, func(note struct{ Message, Hint string }) bool { return strings.Contains(note.Message, want) }) {
			t.Errorf("no note says %q: %+v", want, found.Notes)
		}
	}
	if out, err := w.Ctl("doctor").Output(); rig.Status(err) != 1 || !strings.Contains(string(out), "FAILED       credentials cannot be read\n") {
		t.Errorf("got %v:\n%s", err, out)
	}
}
