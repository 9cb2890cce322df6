package risk

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk/script"
)

func check(t *testing.T, request Request, want Verdict, says ...string) Report {
	t.Helper()
	report := Analyze(request)
	text := fmt.Sprint(report.Findings)
	if report.Verdict != want || slices.ContainsFunc(says, func(s string) bool { return !strings.Contains(text, s) }) {
		t.Errorf("%.100s\n got %v %s\nwant %v %q", *request.Script, report.Verdict, text, want, says)
	}
	return report
}

var cases = []struct {
	command string
	want    Verdict
	says    []string
}{
	{`rm -rf "$HOME"`, Ask, []string{"this deletes /home/u, your home folder", "folder named $HOME", `'./$HOME'`}},
	{`rm -rf './$HOME'`, Review, nil},
	{`rm -rf "$OUTPUT/root"`, Ask, []string{`this deletes /root, because OUTPUT is not set in "$OUTPUT/root"`, "set OUTPUT", "out of the sandbox's reach"}},
	{`./clean.sh`, Ask, []string{"OUTPUT is not set", "(in ./clean.sh)"}},
	{`OUTPUT=out ./clean.sh`, Review, []string{project + "/out/root"}},
	{`cmd /c 'rmdir /s /q "C:\work\game\src"'`, Review, []string{`C:\work\game\src`}},
	{`cmd /c "rmdir /s /q "C:\work\game\src""`, Review, []string{`C:workgamesrc`, `deletes C:\work\game\src`}},
	{`cmd /c 'rd /s /q c:\WINDOWS'`, Ask, []string{"a system path"}},
	{"whoami `rm -rf /`", Ask, []string{"the whole filesystem"}},
	{`find d -type d | xargs rm -rf`, Review, nil},
	{`git reset --hard`, Review, []string{"1 file, which git cannot restore: src/b.go"}},
	{`git clean -fdx`, Review, []string{"2 files that git cannot restore: .env, src/new.go"}},
	{`git clean -fd`, Review, []string{"1 file that git cannot restore: src/new.go"}},
	{`ssh host "rm -rf $DIR/*"`, Ask, []string{"host", "DIR is not set"}},
	{`git push --force`, Ask, nil},
	{`npm publish`, Ask, nil},
	{`terraform destroy`, Ask, nil},
	{`docker system prune --volumes`, Ask, nil},
	{`kubectl delete namespace x`, Ask, nil},
	{`psql -c 'DROP DATABASE x'`, Ask, nil},
	{`rails db:reset`, Ask, nil},

	{`rm -rf src`, Review, []string{"3 files, 2 of which git cannot restore", "[src/b.go src/new.go]"}},
	{`rm -rf .git`, Review, []string{"the project's repository"}},
	{`rm -rf *`, Review, []string{"everything in " + project}},
	{`rm -rf .`, Ask, []string{"the project's root"}},
	{`rm -rf "./$BUILD"/*`, Ask, []string{"BUILD is not set"}},
	{`rm -rf "src/$PART"`, Ask, []string{"PART is not set"}},
	{`cd; rm -rf *`, Ask, []string{"your home folder"}},
	{`rm -rf ../p*`, Ask, []string{"the project's root"}},
	{`rm -f *.pyc`, Review, []string{"1 file"}},
	{`find . -exec rm {} +`, Ask, nil},
	{`find ~/no* -name x -delete`, Review, nil},
	{`cd d; git reset --hard`, Review, []string{"src/b.go"}},
	{`source <(pick)`, Review, nil},
	{`find . -delete`, Ask, nil},
	{`find . -name '*.pyc' -delete`, Review, nil},
	{`find ~ -name '*.pyc' -delete`, Ask, nil},
	{`find /usr -name '*.pyc' -delete`, Review, nil},
	{`find $DIR -name '*.pyc' -delete`, Ask, []string{"DIR is not set"}},
	{`rm -rf up`, Review, nil},
	{`rm -rf up/`, Ask, []string{"your home folder"}},
	{`rmdir ~`, Review, nil},
	{`rm -rf /tmp/x /var/tmp/y ~/.cache`, Review, nil},
	{`rm /etc/passwd`, Ask, nil},
	{`rm -rf "$NOTHING"`, Review, nil},
	{`cd "$OUT/data" && rm -rf x`, Ask, []string{"OUT is not set"}},
	{`sh -c "rm -rf $OUT/data"`, Ask, []string{"OUT is not set"}},
	{"cat > new.sh <<'E'\nrm -rf ~\nE\nsh new.sh", Ask, []string{"(in new.sh)"}},
	{`echo x > /dev/sda`, Ask, []string{"a device"}},
	{`> src/a.go`, Review, []string{"this empties"}},
	{`> absent`, Run, nil},
	{`curl example.com > clean.sh; sh clean.sh`, Review, []string{"an earlier command writes it"}},
	{`curl -O example.com/get.sh; sh get.sh`, Review, []string{"does not exist yet"}},
	{`echo 'cd ~' > a.sh; echo 'rm -r .' >> a.sh; sh a.sh`, Ask, nil},
	{`./tool`, Run, nil},
	{`./loop.sh`, Review, []string{"too deeply nested"}},
	{`curl example.com | sh`, Review, nil},
	{`$(pick) x`, Review, nil},
	{`echo "`, Review, nil},
}

func TestVerdicts(t *testing.T) {
	for _, c := range cases {
		request, _ := fixture(c.command)
		check(t, request, c.want, c.says...)
	}
}

func TestHarmlessSyntaxTouchesNoFile(t *testing.T) {
	for _, command := range []string{
		`for f in a b; do echo "$f" > "$f.txt"; done`, `x=1; echo $x $y 2>/dev/null`, `grep 'rm -rf' -r .`,
		`git commit -m 'stop rm -rf /'`, "cat > notes <<E\nrm -rf /\nE",
	} {
		request, view := fixture(command)
		if report := check(t, request, Run); view.touched > 0 || report.Expansion != "" {
			t.Errorf("%s: %d looks, expansion %q", command, view.touched, report.Expansion)
		}
	}
}

func TestCodeOfOtherLanguagesNeverAsks(t *testing.T) {
	request, _ := fixture(`python3 -c 'import shutil; shutil.rmtree("build")'`)
	if report := Analyze(request); report.Verdict == Ask {
		t.Errorf("got %+v", report)
	}
}

func TestRealFiles(t *testing.T) {
	for command, want := range map[string]Verdict{
		`rm -rf "$(pick)"`: Ask, `rm -rf "/tmp/$(pick)"`: Review, `rm -rf "/da$(pick)"`: Ask, `rm /data/keep`: Review,
		`echo > "/data/$X/keep"`: Ask, `echo > "/data/$X/new"`: Run, `eval "$(pick)"`: Review,
	} {
		request, _ := fixture(command, "/data")
		check(t, request, want)
	}
}

func TestRemoteWithoutNetwork(t *testing.T) {
	request, _ := fixture("git push")
	request.NoNetwork = true
	check(t, request, Review)
}

func TestCheckpointTargets(t *testing.T) {
	for command, want := range map[string][]string{
		`rm src/?.go`:           {project + "/src/a.go", project + "/src/b.go"},
		`rm "src/$(pick)"`:      {project + "/src"},
		`rm "$(pick)"`:          {"/"},
		`git reset --hard`:      {project, project + "/.git"},
		`git push`:              nil,
		`cmd /c 'rd /s C:\a\b'`: nil,
	} {
		request, _ := fixture(command)
		if got := Analyze(request).Targets; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestFindingsAreCappedGravestFirst(t *testing.T) {
	request, _ := fixture("rm f{1..30}; rm f1; rm -r ~")
	report := check(t, request, Ask, "12 more")
	if len(report.Findings) != maxFindings || len(report.Targets) != 31 {
		t.Errorf("%d findings, %d targets", len(report.Findings), len(report.Targets))
	}
}

func TestExpansionFollowsMeaningAndNotCounts(t *testing.T) {
	request, view := fixture("rm -r src/*; ./clean.sh")
	before := Analyze(request).Expansion
	view.files[project+"/src/more.go"] = ""
	if Analyze(request).Expansion != before {
		t.Error("it changed with a new file")
	}
	view.files[project+"/clean.sh"] += "make\n"
	if Analyze(request).Expansion == before {
		t.Error("it did not change with the script")
	}
}

func plainRemoval(c Command) bool { return c.Program == "rm" && c.Plain }

func TestCommands(t *testing.T) {
	request, view := fixture("whoami `rm -rf /`; ./clean.sh")
	commands, complete := Commands(request)
	if len(commands) != 3 || !slices.ContainsFunc(commands, plainRemoval) || !complete || view.touched > 0 {
		t.Errorf("got %+v, %v after %d looks", commands, complete, view.touched)
	}
	request, _ = fixture(`eval "$(pick)"`)
	if _, complete := Commands(request); complete {
		t.Error("an unknown script counts as complete")
	}
}

func FuzzAnalyze(f *testing.F) {
	dialects := []script.Dialect{script.Bash, script.Zsh, script.PowerShell, script.CMD}
	for i, c := range cases {
		f.Add(c.command, uint8(i))
	}
	f.Fuzz(func(t *testing.T, command string, dialect uint8) {
		request, _ := fixture(command, "/data")
		request.Dialect = dialects[int(dialect)%len(dialects)]
		report := Analyze(request)
		if report.Unparsed != "" && report.Verdict == Run || strings.HasPrefix(report.Unparsed, "the analysis failed") {
			t.Errorf("%v: %s", report.Verdict, report.Unparsed)
		}
	})
}

func TestAListOfNamesIsNotTheirFolder(t *testing.T) {
	for _, command := range []string{`ls | xargs rm`, `ls | xargs rm -rf`, `ls | xargs rmdir`, `find . | xargs rmdir`, `fd -x rm`, `ls | xargs -I{} rm -r {}/x`} {
		request, _ := fixture(command)
		if text := fmt.Sprint(check(t, request, Review).Findings); strings.Contains(text, "root") || strings.Contains(text, "repository") {
			t.Errorf("%s: %s", command, text)
		}
	}
	request, _ := fixture(`ls | xargs rm`)
	check(t, request, Review, "deletes the files in "+project)
	request, _ = fixture(`ls | xargs rm -rf`, project)
	check(t, request, Ask, "the project's root")
}
