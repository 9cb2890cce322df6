package push

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/gitfile"
)

// wire spells lines as git sends them. In a line, 0, A, B and C stand for objects, of which B alone builds on A.
func wire(lines ...string) string {
	var sent []byte
	for _, line := range lines {
		words := strings.Split(line, " ")
		for i, word := range words {
			if len(word) == 1 {
				words[i] = strings.Repeat(word, 40)
			}
		}
		sent = appendPacket(sent, strings.Join(words, " "))
	}
	return string(sent) + Flush
}

func read(t *testing.T, lines ...string) Request {
	t.Helper()
	request, _, err := Read(strings.NewReader(wire(lines...)))
	if err != nil {
		t.Fatal(err)
	}
	request.Classify(func(_, newer gitfile.ObjectID) (is, known bool) { return newer[0] == 0xbb, newer[0] != 0xdd })
	return request
}

func TestReadLeavesThePack(t *testing.T) {
	sent := wire("shallow C", "A B refs/heads/main\x00 report-status", "A 0 refs/tags/v1\n")
	stream := strings.NewReader(sent + "PACK")
	request, head, err := Read(stream)
	if rest, _ := io.ReadAll(stream); err != nil || string(head) != sent || string(rest) != "PACK" || len(request.Updates) != 2 {
		t.Errorf("got %+v, %q, %q and %v", request, head, rest, err)
	}
	if _, _, err := Read(strings.NewReader(sent[:60])); err == nil {
		t.Error("half a request was read")
	}
}

func TestDescribe(t *testing.T) {
	const unreadable = "sends origin a push that cannot be read"
	for lines, want := range map[string]string{
		"0 A refs/heads/feat":                         "pushes the branch feat to origin",
		"A B refs/heads/main,A 0 refs/heads/feat":     "deletes the branch feat on origin, and pushes the branch main to origin",
		"A C refs/heads/main":                         "replaces the branch main on origin",
		"A D refs/heads/main":                         "may replace the branch main on origin",
		"A B refs/tags/v1":                            "replaces the tag v1 on origin",
		"0 A refs/for/main%topic=x":                   "pushes refs/for/main%topic=x to origin",
		"0 A refs/a,0 A refs/b,0 A refs/c,A 0 refs/d": "deletes refs/d on origin, and pushes refs/a to origin, and pushes refs/b to origin, and changes 1 more",
		"push-cert\x00,A 0 refs/heads/main":           unreadable,
		"0 A refs/heads/a,A 0 refs/heads/\x1b[2J":     unreadable,
		"0 A refs/heads/a,,A 0 refs/heads/main":       unreadable,
	} {
		if got, _ := read(t, strings.Split(lines, ",")...).Describe("origin"); got != want {
			t.Errorf("%q: %s", lines, got)
		}
	}
}

func TestAYesCoversWhatItsPromptDescribed(t *testing.T) {
	const advance, force, remove = "A B refs/heads/main", "A C refs/heads/main", "A 0 refs/heads/main"
	for _, row := range []struct {
		args, update string
		want         bool
	}{
		{"push", advance, true},
		{"-C sub -c a=b push -u -o ci.skip origin main", advance, true},
		{"push origin HEAD:refs/heads/main", advance, true},
		{"push origin $BRANCH", advance, true},
		{"push --all", advance, true},
		{"push", advance + ",0 A refs/tags/v1", true},
		{"push -uf", force, true},
		{"push --force-with-lease=main origin main", force, true},
		{"push origin +main", force, true},
		{"push origin :main", remove, true},
		{"push -d origin main", remove, true},
		{"push --mirror", remove, true},
		{"push", force, false},
		{"push -f", "A C refs/heads/other", false},
		{"push --prune origin", remove, false},
		{"push -f origin $BRANCH", force, false},
		{"push -f $REMOTE", force, false},
		{"--git-dir=x push -f", force, false},
		{"push", "A D refs/heads/main", false},
		{"push -oforce origin main", force, false},
		{"push origin +feat main", force, false},
		{"push -f origin main", remove, false},
		{"push origin mai", advance, false},
		{"push", advance + ",0 A refs/heads/other", false},
		{"push --tags", advance, false},
		{"push", "A B refs/tags/v1", false},
		{"push --mirror", "nonsense", false},
		{"push --dry-run", advance, false},
		{"log push", advance, false},
	} {
		consent, pushes := Described("/app", strings.Fields(row.args), strings.Count(row.args, "$"))
		consent = consent.Resolve(onMain, false)
		if _, covered := consent.Cover(read(t, strings.Split(row.update, ",")...)); pushes && covered != row.want || !pushes && row.want {
			t.Errorf("git %s, and then %s: want %t", row.args, row.update, row.want)
		}
	}
}

// onMain is a git whose branch main is pushed to fork.
func onMain(args ...string) []string {
	return map[string][]string{"symbolic-ref": {"refs/heads/main"}, "for-each-ref": {"fork"}, "remote": {"h:" + args[len(args)-1]}}[args[0]]
}

func TestResolve(t *testing.T) {
	for args, want := range map[string]string{
		"push -f":               "{fork [h:fork] [{refs/heads/main true false}] /app}",
		"push -f --repo up":     "{up [h:up] [{refs/heads/main true false}] /app}",
		"-C lib push --repo=up": "{up [h:up] [{HEAD false false}] /app/lib}",
	} {
		consent, _ := Described("/app", strings.Fields(args), 0)
		if got := fmt.Sprint(consent.Resolve(onMain, false)); got != want {
			t.Errorf("%s: got %s", args, got)
		}
		if consent.Resolve(onMain, true).Drops() {
			t.Errorf("%s may replace a branch that is not known", args)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(wire("A B refs/heads/main\x00 report-status side-band-64k") + "PACK")
	f.Fuzz(func(t *testing.T, sent string) {
		request, head, _ := Read(strings.NewReader(sent))
		if !strings.HasPrefix(sent, string(head)) {
			t.Errorf("the head is %q", head)
		}
		request.Describe("origin")
		request.Rejection("no", "")
	})
}
