package mcpserver

import (
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parcai/parcai/internal/agent/hook/sourcetest"
	"github.com/parcai/parcai/internal/problem"
)

func TestTheDaemonsHintsNameArgumentsForFlags(t *testing.T) {
	for from, hint := range map[string]string{"server/internal/command": "give it a longer --timeout", "server/internal/session": "or choose another --cwd"} {
		sourcetest.Says(t, "../../../"+from, hint)
		if got := forTheModel(hint); strings.Contains(got, "--") {
			t.Errorf("%q became %q", hint, got)
		}
	}
}

func TestAnOverlongMessageEndsTheServerWithItsCause(t *testing.T) {
	in := strings.NewReader(strings.Repeat("x", mcp.DefaultMaxLineLength+1))
	err := (&server{terms: termsOf("/p", nil, 0)}).tools().Run(t.Context(), newTransport(in, io.Discard))
	if err == nil || !strings.Contains(err.Error(), "more than 16 MiB") || problem.HintOf(err) == "" {
		t.Errorf("got %v, with the hint %q", err, problem.HintOf(err))
	}
}
