package plan

import (
	"fmt"
	"testing"

	"github.com/parcai/parcai/internal/hostrule"
)

func typicalInput(b *testing.B) Input {
	in := realInput(b, ".ssh/id", ".ssh/config", ".aws/config", ".npmrc", ".config/git/ignore = *.swp",
		".gitconfig = [user]\nname = A\nemail = a@example.com\n[alias]\nst = status\n",
		"go/bin/", "go/pkg/mod/", ".cache/go-build/", ".cache/pip/", ".cargo/bin/rustup*", ".cargo/bin/cargo -> rustup", ".cargo/registry/",
		".rustup/toolchains/", ".nvm/versions/node/v22/bin/", ".npm/_cacache/", ".local/bin/tool -> ../share/pipx/venvs/t/bin/tool",
		".local/share/pipx/venvs/t/bin/tool*", ".pyenv/shims/", ".pyenv/versions/", ".pyenv/bin/")
	in.OtherHomes = []string{in.Home}
	in.Environ = []string{fmt.Sprintf("PATH=%[1]s/go/bin:%[1]s/.cargo/bin:%[1]s/.local/bin:%[1]s/.pyenv/shims:%[1]s/.nvm/versions/node/v22/bin:"+
		"%[1]s/bin:/usr/local/go/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/games:/snap/bin", in.Home)}
	for i := range 50 {
		plant(b, in.Home, fmt.Sprintf(".unrelated-%d", i))
	}
	for i := range 60 {
		in.Environ = append(in.Environ, fmt.Sprintf("SOME_VARIABLE_%d=/a/value/of/an/ordinary/length", i))
	}
	return in
}

// BenchmarkPerCommand is what the daemon does for every command, whole and in parts.
func BenchmarkPerCommand(b *testing.B) {
	in := typicalInput(b)
	p := mustBuild(b, in)
	steps := []struct {
		name string
		run  func(in Input)
	}{
		{"AbsentFromClone", func(in Input) { AbsentFromClone(in) }},
		{"Build", func(in Input) { _, _, _ = Build(in) }},
		{"Key", func(Input) { p.Key() }},
		{"Environment", func(in Input) { Environment(in, p, in.Project, in.Project) }},
		{"Prepare", func(in Input) { _ = Prepare(in) }},
		{"Shell", func(in Input) { _, _, _ = Shell(in, p, "", new("true")) }},
	}
	masked := in
	masked.Policy.Secrets, masked.CAPEM = true, []byte(pemBlock("CERTIFICATE", "own"))
	listed := in
	listed.Policy.Allowlists = []hostrule.List{{From: "config.json", Rules: []hostrule.Rule{{Host: "example.com"}, {Host: "localhost", Port: 5432}}}}
	for i, in := range []Input{realInput(b), in, listed, masked} {
		b.Run([]string{"all-bare", "all", "all-allowlist", "all-masked"}[i], func(b *testing.B) {
			b.ReportAllocs()
			p = mustBuild(b, in)
			for b.Loop() {
				in := in.ForOneCommand()
				for _, step := range steps {
					step.run(in)
				}
			}
		})
	}
	p = mustBuild(b, in)
	for _, step := range steps {
		b.Run(step.name, func(b *testing.B) {
			for b.Loop() {
				step.run(in)
			}
		})
	}
}
