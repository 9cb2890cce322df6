package mcpserver

import (
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parcai/parcai/internal/problem"
)

func TestTheDaemonsHintsNameArgumentsForFlags(t *testing.T) {
	for _, hint := range []string{"give it a longer --timeout", "or choose another --cwd"} {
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
