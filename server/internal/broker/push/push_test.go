package push

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/gitfile"
)

// repository has commits by a letter, which is also their subject. A is the root, B builds on A, C on nothing,
// and D is missing. E and F follow B, G follows B too, M merges F and G, S follows D, and O follows F but is older than all.
type repository struct {
	ids     map[string]gitfile.ObjectID
	content map[gitfile.ObjectID][]byte
}

func newRepository(hash func() hash.Hash) repository {
	r := repository{map[string]gitfile.ObjectID{"0": gitfile.ObjectID(make([]byte, hash().Size()))}, map[gitfile.ObjectID][]byte{}}
	for _, letters := range strings.Fields("A BA C DB EB FE GB MFG SD OF") {
		name, seconds, text := letters[:1], 1000, "tree "+r.ids["0"].String()+"\n"
		for _, parent := range letters[1:] {
			text += "parent " + r.ids[string(parent)].String() + "\n"
		}
		if name == "O" {
			seconds = 1
		}
		text += fmt.Sprintf("committer T <t@t> %d +0000\n\n%s\n\nbody\n", seconds, name)
		sum := hash()
		fmt.Fprintf(sum, "commit %d\x00%s", len(text), text)
		r.ids[name] = gitfile.ObjectID(sum.Sum(nil))
		if name != "D" {
			r.content[r.ids[name]] = []byte(text)
		}
	}
	return r
}

func (r repository) commit(id gitfile.ObjectID) ([]byte, error) {
	if r.content[id] == nil {
		return nil, ErrMissing
	}
	return r.content[id], nil
}

// wire spells lines as git sends them. In a line, a letter or 0 stands for an object.
func (r repository) wire(lines ...string) string {
	var sent []byte
	for _, line := range lines {
		words := strings.Split(line, " ")
		for i, word := range words {
			if len(word) == 1 {
				words[i] = r.ids[word].String()
			}
		}
		sent = appendPacket(sent, strings.Join(words, " "))
	}
	return string(sent) + Flush
}

// read weighs a request, to a remote whose branches are as in "main=A x=B".
func (r repository) read(t *testing.T, remote string, lines ...string) Request {
	t.Helper()
	request, _, err := Read(strings.NewReader(r.wire(lines...)))
	if err != nil {
		t.Fatal(err)
	}
	var there Branches
	if remote != "" {
		there = Branches{}
	}
	for branch := range strings.FieldsSeq(remote) {
		name, letter, _ := strings.Cut(branch, "=")
		there[branches+name] = r.ids[letter]
	}
	request.Weigh(r.commit, there)
	return request
}

var usual = newRepository(sha1.New)

func plain(text string) string { return text }

func TestReadLeavesThePack(t *testing.T) {
	sent := usual.wire("shallow C", "A B refs/heads/main\x00 report-status", "A 0 refs/tags/v1\n")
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
	const unreadable, main, x = "sends origin a push that cannot be read", " refs/heads/main", " refs/heads/x"
	for _, row := range [][3]string{
		{"", "A F" + main, "pushes 3 commits to origin/main"},
		{"", "F M" + main, "pushes 2 commits to origin/main"},
		{"", "F O" + main, "pushes 1 commit to origin/main"},
		{"", "D S" + main, "replaces main on origin and drops commits that are not fetched"},
		{"", "F G" + main, "replaces main on origin and drops 2 commits"},
		{"", "M F" + main, "replaces main on origin and drops 2 commits"},
		{"", "A C" + main, "replaces main on origin and drops 1 commit"},
		{"", "D G" + main, "replaces main on origin and drops commits that are not fetched"},
		{"", "shallow S,D G" + main, "may replace main on origin and drop commits that are not fetched"},
		{"", "shallow S,B S" + main, "may replace main on origin and drop commits"},
		{"", "shallow S,S G" + main, "replaces main on origin and drops at least 1 commit"},
		{"", "A D" + main, "may replace main on origin and drop commits"},
		{"", "0 F" + x, "creates the branch x on origin"},
		{"main=A", "0 F" + x, "creates the branch x on origin, with 3 commits"},
		{"main=M", "0 F" + x, "creates the branch x on origin, with no new commit"},
		{"main=B y=D", "0 F" + x, "creates the branch x on origin, with up to 2 commits"},
		{"", "M 0" + x, "deletes the branch x on origin"},
		{"main=B x=M", "M 0" + x, "deletes the branch x on origin, whose 4 commits are on no other branch there"},
		{"main=M x=F", "F 0" + x, "deletes the branch x on origin, whose commits are all on other branches there"},
		{"main=B x=M", "A 0" + x, "deletes the branch x on origin"},
		{"main=B y=D x=F", "F 0" + x, "deletes the branch x on origin, which may drop up to 2 commits"},
		{"main=B x=D", "D 0" + x, "deletes the branch x on origin, which has commits that are not fetched"},
		{"main=F x=F", "F E" + main + ",F 0" + x, "replaces main on origin and drops 1 commit; deletes the branch x on origin, whose last commit is on no other branch there"},
		{"", "A B" + main + ",A 0 refs/tags/v1", "deletes the tag v1 on origin; pushes 1 commit to origin/main"},
		{"", "A B refs/tags/v1", "replaces the tag v1 on origin"},
		{"", "0 A refs/a,0 A refs/b,0 A refs/c,A 0 refs/d", "deletes refs/d on origin; creates refs/a on origin; and changes 2 more refs"},
		{"", "push-cert\x00,A 0" + main, unreadable},
		{"", "0 A refs/heads/a,A 0 refs/heads/\x1b[2J", unreadable},
		{"", "0 A refs/heads/a,,A 0" + main, unreadable},
	} {
		for _, r := range []repository{usual, newRepository(sha256.New)} {
			if got, _ := r.read(t, row[0], strings.Split(row[1], ",")...).Describe("origin", plain); got != row[2] {
				t.Errorf("%q to %q: %s", row[1], row[0], got)
			}
		}
	}
}

func TestDroppedCommitsAreShownFirstAndWithoutSecrets(t *testing.T) {
	_, got := usual.read(t, "", "F G refs/heads/main").Describe("origin", strings.NewReplacer("E", "hidden").Replace)
	want := []string{fmt.Sprintf("drops %.7s F", usual.ids["F"]), fmt.Sprintf("drops %.7s hidden", usual.ids["E"]), fmt.Sprintf("adds %.7s G", usual.ids["G"])}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAForgedCommitProvesNothing(t *testing.T) {
	r := newRepository(sha1.New)
	r.content[r.ids["G"]] = r.content[r.ids["O"]]
	if _, harmless := r.read(t, "", "F G refs/heads/main").Branch(); harmless {
		t.Error("the push reads as harmless")
	}
}

func TestReplyHasTheBranchesAndWhatWasTurnedDown(t *testing.T) {
	report := usual.wire("unpack ok\n", "ok refs/heads/a\n", "ng refs/heads/b hook declined\n")
	for _, answer := range []string{report, usual.wire("\x02ok refs/heads/b", "\x01"+report[:9], "\x01"+report[9:])} {
		var reply Reply
		hear := func(stream string) {
			for piece := range slices.Chunk([]byte(stream), 7) {
				_, _ = reply.Write(piece)
			}
		}
		hear(usual.wire("# service=git-receive-pack\n") + usual.wire("A refs/heads/a\x00report-status", "B refs/tags/v1\n"))
		if got := reply.Branches(); len(got) != 1 || got["refs/heads/a"] != usual.ids["A"] {
			t.Errorf("the branches are %q", got)
		}
		var rejected []Update
		reply.Await(usual.read(t, "", "A B refs/heads/a", "0 B refs/heads/b"), func(r Request) { rejected = r.Updates })
		hear(answer)
		if len(rejected) != 1 || rejected[0].Ref != "refs/heads/b" {
			t.Errorf("%q turns down %+v", answer, rejected)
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
		if _, covered := consent.Cover(usual.read(t, "", strings.Split(row.update, ",")...)); pushes && covered != row.want || !pushes && row.want {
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
		"push -f":               "{fork [h:fork] [{refs/heads/main true false refs/heads/main}] /app map[]}",
		"push -f --repo up":     "{up [h:up] [{refs/heads/main true false refs/heads/main}] /app map[]}",
		"-C lib push --repo=up": "{up [h:up] [{HEAD false false }] /app/lib map[]}",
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

func TestAYesWorksLikeALease(t *testing.T) {
	const main = " refs/heads/main"
	// At the last fetch, main stood at E and old at F. The clone's main is G.
	git := func(args ...string) []string {
		switch last := args[len(args)-1]; {
		case last == "refs/remotes/origin/":
			return []string{usual.ids["G"].String() + main, usual.ids["E"].String() + " " + last + "main", usual.ids["F"].String() + " " + last + "old"}
		case args[0] == "rev-parse":
			return []string{usual.ids[strings.Replace(strings.TrimSuffix(last, "^{commit}"), "main", "G", 1)].String()}
		}
		return nil
	}
	// The updates after a "!" need a question of their own.
	for args, row := range map[string][]string{
		"push -f origin main":   {"it replaces main on origin and drops 1 commit|drops ", "E G" + main, "F O" + main, "!F G" + main, "!E A" + main, "!D G" + main},
		"push -f origin E:main": {"main on origin loses no commit, unless", "E G" + main, "E A" + main, "!F E" + main},
		"push -d origin old":    {"it deletes the branch old on origin, whose last commit", "F 0 refs/heads/old", "!O 0 refs/heads/old"},
		"push --mirror origin":  {"drops 1 commit", "E G" + main, "F 0 refs/heads/old", "!A 0 refs/heads/new"},
		"push -f h:a main":      {"", "E F" + main, "!E G" + main},
		"push origin :v1":       {"", "A 0 refs/tags/v1", "!A 0 refs/heads/v1"},
	} {
		consent, _ := Described("/app", strings.Fields(args), 0)
		foreseen, there := consent.Foresee(git)
		foreseen.Weigh(usual.commit, there)
		consent, lines := consent.Lease(foreseen, plain)
		if said := strings.Join(lines, "|"); !strings.Contains(said, row[0]) || row[0] == "" && said != "" {
			t.Errorf("git %s: the prompt says %q", args, said)
		}
		for _, update := range row[1:] {
			update, asks := strings.CutPrefix(update, "!")
			if _, covered := consent.Cover(usual.read(t, "", update)); covered == asks {
				t.Errorf("git %s, and then %s: covered is %t", args, update, covered)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(usual.wire("A B refs/heads/main\x00 report-status side-band-64k") + "PACK")
	f.Fuzz(func(t *testing.T, sent string) {
		request, head, _ := Read(strings.NewReader(sent))
		if !strings.HasPrefix(sent, string(head)) {
			t.Errorf("the head is %q", head)
		}
		request.Weigh(usual.commit, Branches{})
		request.Describe("origin", plain)
		request.Rejection("no", "")
	})
}

func TestOnlyTheSameChangesAreExactlyAlike(t *testing.T) {
	exact := func(remote string, last Update) string {
		return Request{Updates: append(make([]Update, 30), last)}.Exact(remote)
	}
	same := Update{Ref: "r", Old: "a", New: "b"}
	first := exact("origin", same)
	for _, other := range []Update{{Ref: "s", Old: "a", New: "b"}, {Ref: "r", Old: "c", New: "b"}, {Ref: "r", Old: "a", New: "c"}} {
		if exact("origin", other) == first {
			t.Errorf("%+v counts as the same", other)
		}
	}
	if exact("fork", same) == first || (Request{Unreadable: true}).Exact("origin") != "" {
		t.Error("another remote, or a push that cannot be read, counts as the same")
	}
}
