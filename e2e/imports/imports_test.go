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
	chroma = "github.com/alecthomas/chroma/v2"
	mcpSDK = "github.com/modelcontextprotocol/go-sdk"
)

// engines take plain values, and know neither gRPC nor each other.
var engines = []string{"executor", "store", "proxy", "internal/clone", "internal/risk"}

// bottom is the trees that link nothing of the module but each other.
var bottom = []string{"internal/sys", "internal/text", "internal/problem", "deploy"}

// slowToStart would run their initialisers before every command.
var slowToStart = []string{mcpSDK, "golang.org/x/text/cases", "internal/policy", "internal/plan", "internal/secrets"}

// screen is what only `review` needs. parcaid links it, and parcaictl does not.
var screen = []string{"internal/cli/tui", "charm.land", "github.com/charmbracelet", chroma}

// neverLinked parse hundreds of files when they are initialised, which each sandbox's start would wait for.
var neverLinked = []string{chroma + "/lexers", chroma + "/styles"}

// named is the other trees that the rules name.
var named = []string{
	"server/internal/command", "server/internal/session", "client", "proto", "internal/cli", "internal/agent/mcpserver",
	"internal/history", "internal/diff", grpc, mcpSDK,
}

func within(path string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

// forbidden returns the trees that a package may not link.
func forbidden(path string) []string {
	switch {
	case within(path, "internal/cli/tui"):
		return slices.Concat([]string{"server", "testing"}, engines)
	case within(path, "cmd/parcaictl", "client", "internal/cli"):
		return slices.Concat([]string{"server", "testing"}, engines, slowToStart, screen)
	case within(path, "cmd"):
		return append([]string{"testing"}, neverLinked...)
	case within(path, "server/internal/session"):
		return []string{"server/internal/command", "client", "internal/cli", grpc}
	case within(path, "server/internal"):
		return []string{"client", "internal/cli", grpc}
	case within(path, "server"):
		return []string{"client", "internal/cli"}
	case within(path, "internal/agent/mcpserver"):
		return append([]string{"server"}, engines...)
	case within(path, engines...):
		others := slices.DeleteFunc(slices.Clone(engines), func(engine string) bool { return within(path, engine) })
		return append(others, grpc, "proto", "server", "client")
	case within(path, "internal/history", "internal/diff"):
		return append([]string{grpc, "proto", "server", "client"}, engines...)
	case within(path, "e2e", "bench"):
		return nil
	}
	return []string{"server"}
}

// linksOn maps each package of the module to all that it links on one system.
func linksOn(t *testing.T, system string) map[string][]string {
	t.Setenv("GOOS", system)
	listing, err := rig.Go("list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, rig.Module+"/...")
	rig.Check(t, err)
	links := map[string][]string{}
	for line := range strings.SplitSeq(strings.ReplaceAll(listing, rig.Module+"/", ""), "\n") {
		paths := strings.Fields(line)
		links[paths[0]] = paths[1:]
	}
	return links
}

func TestImportsPointOneWay(t *testing.T) {
	rig.DependOnSources(t)
	for _, system := range []string{"linux", "darwin"} {
		links := linksOn(t, system)
		for _, tree := range slices.Concat(engines, bottom, named, screen) {
			if !slices.ContainsFunc(links["cmd/parcaid"], func(path string) bool { return within(path, tree) }) {
				t.Errorf("on %s parcaid does not link %s, so the rules about that name check nothing", system, tree)
			}
		}
		if len(links["cmd/parcaictl"]) == 0 {
			t.Errorf("on %s there is no cmd/parcaictl to check", system)
		}
		for path, linked := range links {
			for _, dependency := range linked {
				_, ours := links[dependency]
				if within(dependency, forbidden(path)...) || ours && within(path, bottom...) && !within(dependency, bottom...) {
					t.Errorf("on %s %s links %s", system, path, dependency)
				}
			}
		}
	}
}
