package agent

import (
	"encoding/json"
	"io"
	"net"
	"strings"
	"testing"
)

func TestGuestBlocksUnlessAllowed(t *testing.T) {
	const call = `{"cwd":"/p","tool_input":{"command":"rm x","workdir":"sub"}}`
	t.Chdir(t.TempDir()) // A socket's path is short.
	for _, c := range []struct {
		event, reply, told string
		status             int
	}{
		{call, `{"Allowed":true}`, "", 0},
		{call, `{"Reason":"refused: this deletes x"}`, "refused: this deletes x\nparcai refused", 2},
		{call, `{"Allowed":true`, "could not judge", 2},
		{call, "", "could not judge", 2},
		{`{"tool_input":{"cmd":"rm x"}}`, `{"Allowed":true}`, "names no command", 2},
		{`{"tool_input":{"command":["rm"]}}`, `{"Allowed":true}`, "cannot be read", 2},
	} {
		listener, err := net.Listen("unix", "socket")
		if err != nil {
			t.Fatal(err)
		}
		asked := make(chan Request)
		go func() {
			var request Request
			if conn, err := listener.Accept(); err == nil {
				_ = json.NewDecoder(conn).Decode(&request)
				_, _ = io.WriteString(conn, c.reply)
				conn.Close()
			}
			asked <- request
		}()
		var told strings.Builder
		status := Guest("socket", []string{"codex"}, strings.NewReader(c.event), &told)
		listener.Close()
		if request := <-asked; c.event == call && (request.Op != OpJudge || request.Command != "rm x" || request.Dir != "/p/sub") {
			t.Errorf("it asked %s of %q in %s", request.Op, request.Command, request.Dir)
		}
		if status != c.status || !strings.Contains(told.String(), c.told) {
			t.Errorf("%s, answered by %s: status %d and %q", c.event, c.reply, status, told.String())
		}
	}
	if status := Guest("socket", []string{"codex"}, strings.NewReader(call), io.Discard); status != 2 {
		t.Errorf("without a daemon the status is %d", status)
	}
}

func TestOnlyTheAgentsOwnKeysAreRead(t *testing.T) {
	const call = `{"cwd":"/p","CWD":"/q","tool_input":{"command":"rm x","COMMAND":"","dir_path":"g","workdir":"c","Workdir":"x","":"y"},"TOOL_INPUT":{"command":""}}`
	for name, dir := range map[string]string{"claude": "/p", "codex": "/p/c", "gemini": "/p/g"} {
		if got, err := requestOf(name, strings.NewReader(call)); err != nil || got.Command != "rm x" || got.Dir != dir {
			t.Errorf("%s: %q in %s, %v", name, got.Command, got.Dir, err)
		}
	}
}
