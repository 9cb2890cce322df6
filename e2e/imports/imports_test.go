//go:build linux

// Package imports checks that imports point one way: from cmd to server to the rest.
package imports

import (
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

const (
	grpc   = "google.golang.org/grpc"
	mcpSDK = "github.com/modelcontextprotocol/go-sdk"
)

// engines take plain values. Some are yet to be written.
var engines = []string{"executor", "store", "proxy", "internal/clone", "internal/risk"}

func within(path string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

// forbidden returns the trees that a package may not link.
func forbidden(path string) []string {
	switch {
	case within(path, "cmd/parcaictl", "client", "internal/cli"):
		// Every command would pay for the SDK's init.
		return append([]string{"server", mcpSDK}, engines...)
	case within(path, "internal/mcpserver"):
		return append([]string{"server"}, engines...)
	case within(path, engines...):
		others := slices.DeleteFunc(slices.Clone(engines), func(engine string) bool { return within(path, engine) })
		return append(others, grpc, "proto", "server", "client")
	case within(path, "cmd", "server", "e2e", "bench"):
		return nil
	}
	return []string{"server"}
}

func TestImportsPointOneWay(t *testing.T) {
	rig.DependOnSources(t)
	listing, err := rig.Go("list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, rig.Module+"/...")
	rig.Check(t, err)
	links := map[string][]string{}
	for line := range strings.SplitSeq(strings.ReplaceAll(listing, rig.Module+"/", ""), "\n") {
		paths := strings.Fields(line)
		links[paths[0]] = paths[1:]
	}
	for _, path := range []string{"server", "executor", "store", "internal/clone", grpc, mcpSDK + "/mcp"} {
		if !slices.Contains(links["cmd/parcaid"], path) {
			t.Errorf("parcaid does not link %s, so the rules about that name check nothing", path)
		}
	}
	for path, linked := range links {
		for _, dependency := range linked {
			if within(dependency, forbidden(path)...) {
				t.Errorf("%s links %s", path, dependency)
			}
		}
	}
}
