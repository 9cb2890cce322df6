package risk

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/risk/script"
)

const (
	maxQueries = 4
	// Git matches every file of its index against each pathspec.
	maxPathspecs = 8
)

// listing is the paths that git printed, relative to the repository, each with
// its two letters if they came from `git status`. It is nil if git failed.
type listing map[string]string

// status is used rather than `ls-files --modified`, which looks at every file
// whatever the pathspecs, and `diff`, which may write the index.
func (c *counter) status(repository string) listing {
	return c.git(repository, "status", "-z", "--porcelain=v1", "--no-renames", "--untracked-files=normal", "--ignored=matching", "--ignore-submodules=dirty")
}

// isChange is false for the letters of a file that is unchanged, untracked or ignored.
func isChange(letter byte) bool { return letter != ' ' && letter != '?' && letter != '!' }

func differsFromIndex(letters string) bool { return len(letters) == 2 && letters[1] != ' ' }

func (c *counter) restorable(name, repository string, t *tally) bool {
	if repository == "" {
		return false
	}
	status := c.status(repository)
	if status == nil {
		t.unsure = true
		return true
	}
	for name = relative(name, repository); name != "." && name != "/"; name = path.Dir(name) {
		if differsFromIndex(status[name]) || differsFromIndex(status[name+"/"]) {
			return false
		}
	}
	return true
}

// dropped lists the files that one of git's own commands would drop.
func (c *counter) dropped(s occurrence, repository string) (files []string, known bool) {
	if repository == "" {
		return nil, false
	}
	if s.Harm == script.DiscardUntracked {
		others := c.git(repository, cleanQuery(s)...)
		for file := range others {
			// A folder is listed where git clean would leave it alone.
			if !strings.HasSuffix(file, "/") {
				files = append(files, file)
			}
		}
		return files, others != nil
	}
	status := c.status(repository)
	for file, letters := range status {
		if isChange(letters[1]) || isChange(letters[0]) && (s.WholeTree || s.has("HEAD")) {
			files = append(files, file)
		}
	}
	return files, status != nil
}

func cleanQuery(s occurrence) []string {
	query := []string{"ls-files", "-z", "--others"}
	if !s.Ignored {
		query = append(query, "--exclude-standard")
	} else if s.hasLetter("X") {
		query = append(query, "--exclude-standard", "--ignored")
	}
	// Untracked folders are left alone without -d, unless a path is named.
	if last := s.call.Argv[len(s.call.Argv)-1].Text; !s.hasLetter("d") && strings.HasPrefix(last, "-") {
		query = append(query, "--directory")
	}
	return query
}

// hasLetter reports whether the command has a one-letter option, alone or among others.
func (s occurrence) hasLetter(letter string) bool {
	return slices.ContainsFunc(s.call.Argv, func(word script.Word) bool {
		return strings.HasPrefix(word.Text, "-") && !strings.HasPrefix(word.Text, "--") && strings.Contains(word.Text, letter)
	})
}

// git asks only about the paths at stake, so that `rm` of one file does not walk the project.
func (c *counter) git(repository string, args ...string) listing {
	key := repository + "\x00" + strings.Join(args, " ")
	if answer, asked := c.answers[key]; asked || len(c.answers) >= maxQueries {
		return answer
	}
	start := time.Now()
	output, err := c.View.Git(repository, slices.Concat(args, []string{"--"}, pathspecs(repository, c.atStake))...)
	c.deadline = c.deadline.Add(time.Since(start)) // The View bounds git's time.
	var answer listing
	if err == nil {
		answer = parseListing(string(output), args[0] == "status")
	}
	c.answers[key] = answer
	return answer
}

func parseListing(output string, lettered bool) listing {
	answer := listing{}
	for record := range strings.SplitSeq(output, "\x00") {
		if !lettered && record != "" {
			answer[record] = ""
		} else if len(record) > 3 {
			// What `git rm --cached` left is listed twice: as deleted from the index, then as untracked.
			name := record[3:]
			answer[name] = cmp.Or(answer[name], record)[:1] + record[1:2]
		}
	}
	return answer
}

// pathspecs returns a few that take in all of the paths that lie in a repository. None means the whole of it.
func pathspecs(repository string, paths []string) []string {
	var inside [][]string
	deepest := 0
	for _, name := range paths {
		if within(repository, name) {
			return nil
		}
		if within(name, repository) {
			parts := strings.Split(relative(name, repository), "/")
			inside, deepest = append(inside, parts), max(deepest, len(parts))
		}
	}
	for depth := deepest; depth > 0; depth-- {
		var specs []string
		for i := 0; i < len(inside) && len(specs) <= maxPathspecs; i++ {
			if spec := ":(literal)" + path.Join(inside[i][:min(depth, len(inside[i]))]...); !slices.Contains(specs, spec) {
				specs = append(specs, spec)
			}
		}
		if len(specs) <= maxPathspecs {
			return specs
		}
	}
	return nil
}
