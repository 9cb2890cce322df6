package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk/script"
)

func TestWrappers(t *testing.T) {
	expectAll(t, "delete a", `
		bash -lc 'rm a' · bash -euo pipefail +o posix -c 'rm "$1"' _ a · busybox sh -c 'rm a' · zsh <<< 'rm a'
		echo rm a | sh · printf '%s %s\n' rm a | bash · cat <<< 'rm a' | sh · sudo -u b X=1 rm a · doas rm a · su - b -c 'rm a'
		env -i -u B X=1 rm a · env -S 'X=1 rm' a · command rm a · exec rm a · nohup nice -n 5 ionice -c3 rm a · nice -10 rm a
		/usr/bin/time -f %e rm a · timeout -k 1 5 stdbuf -oL setsid rm a · flock l -c 'rm a' · flock -w 1 l rm a · watch -n 1 rm a
		strace -f -o log rm a · script -qc 'rm a' log · parallel -j 2 rm ::: a · parallel 'true; rm {}' ::: a · npx -c 'rm a'
		pnpm exec rm a · uv run --with b rm a · conda run -n b rm a · git -c 'alias.x=!rm' x a · git rebase -x 'rm a' main
		git bisect run rm a · echo a | xargs rm · echo a | xargs -I% sh -c 'rm %' · xargs rm <<< a · printf 'a\0' | xargs -0 rm`)
	expect(t, `
		./clean.sh a => file ./clean.sh
		bash -x clean.sh => file clean.sh
		cat clean.sh | sh => file clean.sh
		sh < clean.sh => file clean.sh
		env -C d rm a => delete d/a
		git -c alias.x='reset --hard' x => edits . -r tree
		git submodule foreach --recursive git clean -fd => untracked . -r some
		ssh -p 22 h -t rm -rf "$DIR/*" => delete /* -r @h
		ssh h bash -s <<< 'rm a' => delete a @h
		ssh h sudo psql <<< 'drop table t' => remote @h
		curl a | ssh h => opaque @h
		docker exec -it -u b c rm a => delete a @the container c
		docker compose -f f.yml exec -T db dropdb a => remote @the container db
		kubectl -n n exec -it p -c c -- rm -r a => delete a -r @the pod p
		chroot /mnt rm a => delete a @the root folder /mnt`)
}

func TestListedArguments(t *testing.T) {
	expect(t, `
		find d -type d | xargs rm -rf => delete d -r some
		find d -print0 | sort -z | xargs -0 rm => delete d -r
		ls | xargs rm => delete *
		ls -A | xargs rm -rf => delete * .* -r
		ls d | grep x | head -1 | xargs -I{} rm d/{} => delete d/* some
		ls d/*.o | xargs rm => delete d/*.o
		fd -e o . d -x rm => delete d -r some
		fd -HX rm -r \; x d => delete d -r some
		fd -0 x | xargs -0 rm => delete . -r some
		find -d d -delete => delete d -r
		find d -maxdepth 1 -exec rm {} + => delete d -r some
		git ls-files | xargs rm => delete . -r some
		grep -rl x d | xargs -I{} rm {} => delete d -r some
		ls | sed s/a/b/ | xargs rm => delete {}?
		cat list | xargs rm => delete {}?
		echo '"a b" c' | xargs -n1 rm => delete a b; delete c
		find a b -exec rm {} + => delete a b -r
		find a b -name x -exec rm {} \; => delete a -r some; delete b -r some
		find d -name x -execdir sh -c 'rm "$1"' _ {} \; => delete d -r some
		find d -exec grep -q x {} \; -delete => delete d -r some
		find d -exec rm -r {}/build \; => delete d -r some
		find d -name x -exec rm other \; => delete other`)
}

func TestSSHKeepsWhatTheLocalShellExpanded(t *testing.T) {
	call := words("ssh", "h", "rm")
	call.Argv = append(call.Argv,
		script.Word{Text: "/*", Source: `"$DIR/*"`, Empty: []string{"DIR"}},
		script.Word{Text: "a$(b)", Source: "a$(b)", Unknown: "it is output", Known: 1})
	got := *Inner(call)[0].Script
	if got.Certain() != "rm /* a" || got.Source != `rm "$DIR/*" a$(b)` || !slices.Equal(got.Empty, []string{"DIR"}) {
		t.Errorf("got %+v", got)
	}
}

func TestEnvChangesTheVariables(t *testing.T) {
	got := Inner(words("env", "-iu", "A", "B=c=d", "true"))[0]
	if !got.CleanEnv || !slices.Equal(got.Unset, []string{"A"}) || got.Env["B"].Text != "c=d" {
		t.Errorf("got %+v", got)
	}
}

func TestAListTooLongToFillInIsUnknown(t *testing.T) {
	call := words("xargs", "-n1", "rm")
	call.Input = new(script.Literal(strings.Repeat("a ", mostFilled+1)))
	if got := Inner(call); len(got) != 1 || got[0].Argv[1].Unknown == "" {
		t.Errorf("got %d commands", len(got))
	}
}
