package clone

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/testkit"
)

const (
	// tokenA and tokenB work on another machine, by their shape.
	tokenA, tokenB = "ghp_" + realMark + "q8Zr3LmW0vXk7TbN5yHc2JdF6sGe1A", "ghp_" + realMark + "u4Pn9KxV2wYj6RcM8tBd3HfL7qSa5E"
	lineA, lineB   = "A_TOKEN=" + tokenA, "B_TOKEN=" + tokenB
	withEnv        = "echo PORT=3000 >.env; echo " + lineA + " >>.env"
	initGit        = "git init -q -b main; echo 1 >f; git add f; git commit -qm first"
)

// auto turns auto masking on or off, which must stop no process.
func (p play) auto(on bool) {
	p.scope.Auto = true
	check(p.Reshape(Shape{Kind: p.kind, AutoMasking: on}, func(string) error { return errors.New("processes were to end") }))
}

func (p play) unmask(names ...string) {
	p.scope = secrets.Scope{Auto: true, Unmask: names}
	p.vault.SetScope(p.scope)
	p.Remask()
}

// faked runs a script that prints tokens, none of which may be real.
func (p play) faked(script string) string {
	p.t.Helper()
	output := p.run(script)
	if strings.Contains(output+p.diff(), realMark) || !strings.Contains(output, "ghp_") {
		p.t.Fatalf("%s: %s", script, output)
	}
	return output
}

func (p play) told() string {
	var messages []string
	for _, notice := range p.TakeNotices() {
		messages = append(messages, notice.Message)
	}
	return strings.Join(messages, "\n")
}

// holdsNothing fails if an overlay has taken in any path.
func (p play) holdsNothing() {
	p.t.Helper()
	if p.kind == Overlay {
		p.is(strings.Join(must(p.areas[0].own.Names()), " "), "")
	}
}

func TestAutoMasking(t *testing.T) {
	playAll(t, []scenario{
		{"it ends and begins again", withEnv, func(p play) {
			p.auto(true)
			fakes := p.faked("cat .env")
			p.auto(false)
			p.is(p.run("cat .env"), "PORT=3000 "+lineA)
			p.auto(true)
			p.is(p.faked("cat .env"), fakes)
			p.lists("")
		}},
		{"staged edits outlast each switch", withEnv, func(p play) {
			p.run("echo X=1 >>.env")
			p.auto(true)
			p.faked("grep X=1 .env; echo Y=2 >>.env; cp .env .env.local; cat .env")
			p.auto(false)
			const edited = "PORT=3000 " + lineA + " X=1 Y=2"
			p.is(p.run("cat .env .env.local"), edited+" "+edited)
			p.stop()
			p.start()
			p.auto(true)
			p.faked("cat .env .env.local")
			p.host("sed -i s/3000/4000/ .env")
			p.lists("~.env +.env.local?")
			must(p.Apply(ApplyOptions{IncludeHeld: true}))
			p.is(p.host("cat .env .env.local"), "PORT=4000 "+lineA+" X=1 Y=2 "+edited)
			p.lists("")
		}},
		{"a fake that an undo brings back never reaches the host", withEnv, func(p play) {
			p.auto(true)
			p.run("echo X=1 >>.env")
			p.discard()
			p.auto(false)
			p.undo()
			p.is(p.apply(), "")
			p.is(p.host("cat .env"), "PORT=3000 "+lineA+" X=1")
		}},
		{"an unmasked value comes back", withEnv + "; echo " + lineB + " >>.env; cp .env .env.test", func(p play) {
			p.auto(true)
			p.faked("echo X=1 >>.env; cat .env")
			p.unmask("A_TOKEN")
			p.is(p.run("grep -h "+realMark+" .env .env.test"), lineA+" "+lineA)
			p.unmask()
			p.faked("cat .env .env.test")
			p.is(p.apply(), "")
			p.is(p.host("cat .env"), "PORT=3000 "+lineA+" "+lineB+" X=1")
		}},
		{"a file without a fake is an ordinary one", "printf 'PORT=3000\\nA=1\\nB=2\\n' | tee .env >.env.test; ln -s .env .env.dev", func(p play) {
			p.auto(true)
			p.run("cat .env")
			p.holdsNothing()
			p.is(strings.Join(p.SecretFiles(), " "), "")
			p.host("echo X=1 >.env.local")
			p.is(p.run("cat .env.local; echo Y=1 >.npmrc; sed -i s/3000/4000/ .env; rm .env.test"), "X=1")
			p.host("sed -i s/B=2/B=3/ .env")
			p.lists("~.env -.env.test +.npmrc")
			p.is(p.apply(), "")
			p.undo()
			p.is(p.run("cat .env")+p.told(), "PORT=4000 A=1 B=3")
		}},
		{"an editor saves by rename", "echo PORT=3000 >.env", func(p play) {
			p.auto(true)
			p.run("cat .env")
			p.host("cp .env new; echo " + lineA + " >>new; mv new .env")
			p.faked("cat .env")
			p.host("mv .env .env~")
			p.faked("cat .env~")
			p.host("echo " + lineB + " >.env; rm .env~")
			p.is(string(p.areas[0].view.ReadSmall(".env")), "") // As a running process sees it before the next Refresh.
			p.is(p.faked("cat .env*")[:8], "B_TOKEN=")
			p.host("echo PORT=1 >new; mv new .env")
			p.is(p.run("cat .env")+p.told(), "PORT=1")
			p.lists("")
		}},
		{"a file that is too large is blank", withEnv + "; truncate -s 2M .env", func(p play) {
			p.auto(true)
			p.is(p.run(`tr -d '\0' <.env`), "")
			check(p.CheckMasks())
			p.is(p.told()[:23], "commands see .env blank")
			p.host("touch .env")
			p.is(p.run("echo X=1 >.env")+p.told(), "")
			p.is(p.apply(), ".env")
			p.discard()
			p.host(withEnv)
			p.faked("cat .env")
		}},
		{"a folder that cannot be listed is left out", "mkdir -p d/sub; echo 1 >d/f; cd d/sub; " + withEnv + "; chmod 311 .", func(p play) {
			p.auto(true)
			p.is(p.run("cat d/sub/.env 2>/dev/null || echo none"), "none")
			check(p.CheckMasks())
			if p.kind == Overlay {
				p.is(p.told()[:25], "commands do not see d/sub")
			}
			p.host("chmod 755 d/sub")
			p.faked("cat d/sub/.env")
		}},
	})
	scenario{"a folder that is left out is not deleted", "mkdir -p d/sub; touch d/f d/sub/f; chmod 311 d/sub", func(p play) {
		p.auto(true)
		p.run("rm -r d")
		p.apply()
		p.is(p.host("ls d/sub/f"), "d/sub/f")
	}}.play(t, variant{kind: Overlay})
}

func TestAutoMaskingInGit(t *testing.T) {
	testkit.Need(t, "git")
	const (
		remote   = "https://bot:" + tokenA + "@example.com/r.git"
		withURL  = initGit + "; git remote add origin " + remote
		recorded = "git fsck --no-dangling; git log --format=%s; git ls-files"
	)
	playAll(t, []scenario{
		{"a project without secrets is not touched", initGit + "; git remote add origin https://example.com/r.git", func(p play) {
			p.auto(true)
			p.run("git log")
			p.holdsNothing()
		}},
		{"what git holds stays real, as the host commits", initGit + "; " + withEnv + "; git add .env; git commit -qm env", func(p play) {
			p.auto(true)
			p.is(p.run("cat .env")+p.told(), "PORT=3000 "+lineA)
			p.holdsNothing()
			p.host("echo " + lineB + " >>.env")
			p.is(p.run("grep "+realMark+" .env; git status --short"), lineA)
			p.host("git commit -qam more")
			p.is(p.run("grep "+realMark+" .env; git ls-files -t .env"), lineA+" "+lineB+" H .env")
			p.run("sed -i s/3000/4000/ .env; git commit -qam port")
			p.is(p.apply(), "")
			p.is(p.host("git status --short; git show HEAD:.env"), "PORT=4000 "+lineA+" "+lineB)
			p.host("git rm -q --cached .env")
			p.faked("cat .env")
		}},
		{"what git holds encrypted is masked", initGit + "; git config filter.x.clean 'tr a-z n-za-m'; echo '.env filter=x' >.gitattributes; " +
			withEnv + "; git add .; git commit -qm env", func(p play) {
			p.auto(true)
			p.faked("cat .env")
			p.is(p.run("echo 2 >f; git commit -qam all; git status --short"), "")
			p.is(p.apply()+p.told(), "")
		}},
		{"a large file that git holds stays real", initGit + "; " + withEnv + "; truncate -s 2M .env; git add .; git commit -qm env", func(p play) {
			p.auto(true)
			p.is(p.run("head -2 .env")+p.told(), "PORT=3000 "+lineA)
		}},
		{"a commit of everything leaves an unignored file out", initGit + "; mkdir 'a [b]'; " + withEnv + "; cp .env 'a [b]'", func(p play) {
			p.auto(true)
			rules := p.host("cat .git/info/exclude")
			p.faked("echo 1 >g; git add -A; git commit -qm all; echo mine >>.git/info/exclude; cat .env")
			p.host("git commit -q --allow-empty -m host")
			p.is(p.run("git status --short"), "")
			p.is(p.apply(), "")
			p.is(p.host(recorded+"; cat .git/info/exclude"), "all host first f g "+rules+" mine")
			p.lists("")
			p.auto(false)
			p.is(p.run("git status --short .env"), "?? .env")
			p.lists("")
		}},
		{"an ignored file leaves git alone", initGit + "; echo .env >.gitignore; " + withEnv, func(p play) {
			p.auto(true)
			p.faked("cat .env")
			p.is(p.run("cat .git/info/exclude"), p.host("cat .git/info/exclude"))
		}},
		{"a remote's token", withURL, func(p play) {
			p.auto(true)
			p.faked("git remote -v; git config user.name agent; git commit -q --allow-empty -m clone")
			p.host("git config user.email person@example.com; git commit -q --allow-empty -m host")
			p.faked("git config user.email; cat .git/config")
			p.is(p.apply(), "")
			const settings = "git config remote.origin.url; git config user.email; git config user.name || echo nobody"
			p.is(p.host(settings), remote+" person@example.com agent")
			p.faked("cat .git/config")
			p.lists("")
			p.undo()
			p.is(p.host(settings), remote+" person@example.com nobody")
			p.faked("cat .git/config")
			p.discard()
			p.faked("cat .git/config")
			p.lists("")
		}},
		{"a remote's token goes to no other host", withURL, func(p play) {
			p.auto(true)
			p.run("sed -i s/example.com/example.org/ .git/config")
			must(p.Apply(ApplyOptions{IncludeHeld: true}))
			p.is(p.host("git config remote.origin.url"), remote)
		}},
		{"a remote's token in a staged git folder", withURL, func(p play) {
			p.run("git commit -q --allow-empty -m clone")
			p.auto(true)
			p.faked("cat .git/config")
			p.is(p.apply(), "")
			p.is(p.host("git config remote.origin.url; git log --format=%s"), remote+" clone first")
		}},
		{"a remote's token with strict masking", withURL, func(p play) {
			check(p.mask())
			p.faked("git config user.name agent; cat .git/config")
			p.is(p.apply(), "")
			p.is(p.host("git config remote.origin.url"), remote)
		}},
		{"a submodule's token", "mkdir ../lib; (cd ../lib; " + initGit + "); " + initGit +
			"; git -c protocol.file.allow=always submodule -q add ../lib logs; git -C logs remote set-url origin " + remote, func(p play) {
			p.auto(true)
			p.faked("git -C logs remote -v")
		}},
		{"a linked worktree", "mkdir ../main; cd ../main; " + withURL + "; git worktree add -q ../project; cd ../project; echo " + lineB + " >.env", func(p play) {
			p.auto(true)
			p.faked("git remote -v; cat .env; git config user.name agent; echo 1 >g; git add -A; git commit -qm all")
			p.is(p.apply(), "")
			p.is(p.host("git config remote.origin.url; git config user.name; "+recorded), remote+" agent all first f g")
			p.host("git add .env; git commit -qm env")
			p.is(p.run("cat .env"), lineB)
		}},
	})
}

func TestSecretFinderFollowsTheProject(t *testing.T) {
	p := play{newSession(variant{}), t}
	defer p.remove()
	p.host("mkdir -p a/b node_modules/x .git/refs conf; touch a/b/.env node_modules/x/.env .git/HEAD .git/config .git/refs/config conf/x")
	finder := NewSecretFinder(p.project, Shape{})
	defer finder.Close()
	for _, step := range [][2]string{
		{"true", ".git/config a/b/.env"},
		{"mv a c; touch .npmrc", ".git/config .npmrc c/b/.env"},
		{"rm -r .git .npmrc; touch c/b/.env.local", "c/b/.env c/b/.env.local"},
	} {
		p.host(step[0])
		p.is(strings.Join(finder.Files(), " "), step[1])
		p.is(strings.Join(FindSecretFiles(p.project, Shape{}), " "), step[1])
	}
	if found := FindSecretFiles(p.project, Shape{SecretFiles: []string{"conf"}}); !slices.Contains(found, "conf/x") {
		t.Errorf("an earlier search hides a named folder's files: %q", found)
	}
}

func TestARealValueSpreadsOnlyWithConsent(t *testing.T) {
	testkit.Need(t, "git")
	const ignoring = initGit + "; printf '/.env\\n*.local\\n' >.gitignore; " + withEnv
	story := func(name, setUp, script, want string) scenario {
		return scenario{name, setUp, func(p play) {
			p.auto(true)
			p.run(script)
			p.is(p.apply(), want)
			p.host("for f in " + want + "; do ! grep -qs " + tokenA + " $f || test $f = .env || exit 1; done")
		}}
	}
	playAll(t, []scenario{
		story("copies", ignoring, "mkdir web; cp .env .env.test; cp .env web/.env; cp .env .env.local", ".env.test web/.env"),
		story("a line for a file that is there", ignoring+"; echo "+lineB+" >.env.ci", "grep A_ .env >>.env.ci", ".env.ci"),
		story("an edit", ignoring+"; cp .env .env.ci", "echo X=1 >>.env.ci", ""),
		story("a tracked file that a rule names", ignoring+"; echo X=1 >.env.local; git add -f .env.local", "cp .env .env.local", ".env.local"),
		story("the rule goes too", ignoring, "cp .env .env.local; echo /.env >.gitignore", ".env.local"),
		story("a rename out of the ignored", ignoring, "mv .env .env.test", ".env .env.test"),
		story("a copy without git", withEnv, "cp .env .env.local", ".env.local"),
		story("a rename without git", withEnv, "mv .env .env.local", ".env"),
	})
}

func TestEditorsSideFilesShowNoRealValue(t *testing.T) {
	const search = "cat .env; grep -rsa ghp_ . || true"
	playAll(t, []scenario{
		{"those that are there", withEnv + "; mkdir d; for f in .env.swp .env.swo ..env.un~ ..env.kate-swp d/.secrets.json.swp; do printf 'b0\\0' | cat - .env >$f; done; " +
			"for f in .env.save d/.npmrc.save.1 d/a.env___jb_old___ d/a.env.tmp.12.34; do cp .env $f; done", func(p play) {
			p.auto(true)
			p.faked(search)
			p.is(p.told(), "")
			check(p.mask())
			p.faked(search)
			check(p.CheckMasks())
			p.lists("")
			p.run("echo x >.env.swp; rm .env.swo; printf 'own\\0' >.env.swn")
			p.is(p.apply(), ".env.swo .env.swp")
		}},
		{"those that come while a process runs", withEnv, func(p play) {
			p.auto(true)
			p.faked(search)
			for range 2 {
				p.host("for f in '" + strings.Join(secrets.SideFiles(".env"), "' '") + "'; do cp .env $f; done")
				for _, name := range secrets.SideFiles(".env") {
					p.is(string(p.areas[0].view.ReadSmall(name)), "")
				}
				p.faked(search)
				p.host("rm .env?* ..env* ?.env#")
				p.is(p.run("ls -A"), ".env")
			}
			p.lists("")
		}},
		{"those of a named file", "echo " + lineA + " | tee keys keys~ >.keys.swp", func(p play) {
			check(p.mask("keys"))
			p.faked("grep -ra ghp_ .")
		}},
	})
}
