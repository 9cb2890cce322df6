package executor

import (
	"fmt"
	"io"
	"strconv"
	"testing"

	"github.com/parcai/parcai/internal/plan"
)

func BenchmarkWarmStart(b *testing.B) {
	s := newSession(b)
	box := s.box(s.project())
	for b.Loop() {
		box.run(Command{Argv: []string{"true"}})
	}
}

func BenchmarkTerminalStart(b *testing.B) {
	box := newSession(b).box()
	for b.Loop() {
		box.run(onTerminal("true"))
	}
}

func BenchmarkHolderAndFirstSandbox(b *testing.B) {
	s := newSession(b)
	for b.Loop() {
		b.StopTimer()
		check(s.Close())
		b.StartTimer()
		s.restart()
		s.box(s.project())
	}
}

func BenchmarkOutput(b *testing.B) {
	const size = 256 << 20
	box := newSession(b).box()
	b.SetBytes(size)
	for b.Loop() {
		box.run(Command{Argv: []string{"head", "-c", strconv.Itoa(size), "/dev/zero"}, Stdout: io.Discard})
	}
}

func BenchmarkRenameOfAThousandHostFiles(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		s := newSession(b)
		for i := range 1000 {
			s.file(fmt.Sprintf("project/old/%d/%d", i%25, i), "x")
		}
		box := s.box(s.project())
		b.StartTimer()
		box.probes("ok", "rename", "/project/old", "/project/new")
	}
}

func BenchmarkFileRename(b *testing.B) {
	for _, name := range []string{"assisted", "plain"} {
		b.Run(name, func(b *testing.B) {
			s := newSession(b)
			box := s.box()
			if name == "assisted" {
				box = s.box(s.project())
			}
			s.file("tmp/"+strconv.Itoa(b.N%2), "")
			b.ResetTimer()
			box.probes("ok", "rename-often", strconv.Itoa(b.N), "/tmp/0", "/tmp/1")
		})
	}
}

func BenchmarkFurtherSandbox(b *testing.B) {
	for name, gateway := range map[string]*plan.Gateway{"open": nil, "filtered": {}} {
		b.Run(name, func(b *testing.B) {
			s := newSession(b)
			p := s.plan(s.project())
			p.Gateway = gateway
			for b.Loop() {
				sandbox := must(s.Launch(p))
				b.StopTimer()
				check(sandbox.Close(0))
				b.StartTimer()
			}
		})
	}
}
