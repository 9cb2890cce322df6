package gitfile

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// refFiles is refs that are stored in a file each, or in packed-refs.
type refFiles struct {
	dir    *nofollow.Dir
	folder string
	format Format
	packed string
	values map[string]Ref
}

func readRefFiles(dir *nofollow.Dir, folder string, format Format) (Refs, error) {
	packed, err := ReadFile(dir, path.Join(folder, "packed-refs"), maxRefsSize)
	if err != nil {
		return nil, err
	}
	r := &refFiles{dir, folder, format, string(packed), map[string]Ref{}}
	for name, id := range PackedRefs(packed) {
		r.values[name] = Ref{ID: ParseID(id)}
		if !IsRefName(name) || len(r.values[name].ID) != format.IDSize() {
			return nil, fmt.Errorf("packed-refs is damaged at %.100q", id+" "+name)
		}
	}
	for _, top := range []string{"HEAD", "refs"} {
		if err := dir.Walk(path.Join(folder, top), r.readLoose); err != nil && !nofollow.IsGone(err) {
			return nil, err
		}
	}
	return r, nil
}

// PackedRefs returns the values in a packed-refs file by name, as they are written there.
func PackedRefs(packed []byte) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(string(packed)) {
		if line[0] != '#' && line[0] != '^' {
			id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			values[name] = id
		}
	}
	return values
}

func (r *refFiles) readLoose(file string, stamp nofollow.Stamp) error {
	name := strings.TrimPrefix(file, r.folder+"/")
	// Git too passes over locks, and strays like .DS_Store.
	if !stamp.Exists() || stamp.IsFolder() || name != "HEAD" && !IsRefName(name) {
		return nil
	}
	content, err := ReadFile(r.dir, file, 2*maxRefName)
	if err != nil {
		return err
	}
	r.values[name] = Ref{ID: ParseID(strings.TrimSpace(string(content))), Target: HeadRef(content)}
	return r.format.checkRef(name, r.values[name])
}

func (r *refFiles) All() map[string]Ref { return r.values }

var logLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([0-9a-f]+) ([0-9a-f]+) ([^<]*?) ?<([^>]*)> (\d+) ([-+]\d{4})\t?(.*)`)
})

func (r *refFiles) logPath(name string) string { return path.Join(r.folder, "logs", name) }

func (r *refFiles) readLog(name string) ([]byte, error) {
	if stamp, _ := r.dir.Stat(r.logPath(name)); stamp.IsFolder() {
		return nil, nil
	}
	return ReadFile(r.dir, r.logPath(name), maxRefsSize)
}

// Log passes over damaged lines, as git does.
func (r *refFiles) Log(name string) (log []LogEntry, err error) {
	content, err := r.readLog(name)
	for line := range strings.Lines(string(content)) {
		if f := logLine().FindStringSubmatch(line); f != nil && len(f[1]) == 2*r.format.IDSize() && len(f[2]) == len(f[1]) {
			seconds, _ := strconv.ParseInt(f[5], 10, 64)
			zone, _ := strconv.Atoi(f[6])
			log = append(log, LogEntry{unpadded(ParseID(f[1])), unpadded(ParseID(f[2])), f[3], f[4], seconds, zone, f[7]})
		}
	}
	return log, err
}

func (r *refFiles) Update(updates []RefUpdate) error {
	// Deletions come first, since feat/x may take the place of feat.
	deleted := map[string]bool{}
	for _, u := range updates {
		if u.Value == (Ref{}) {
			deleted[u.Name] = true
			if err := RemoveFiles(r.dir, path.Join(r.folder, u.Name), r.logPath(u.Name)); err != nil {
				return err
			}
		}
	}
	for _, u := range updates {
		if !deleted[u.Name] {
			if err := r.write(u); err != nil {
				return err
			}
		}
	}
	if packed := WithoutRefs(r.packed, deleted); packed != r.packed {
		return WriteFile(r.dir, path.Join(r.folder, "packed-refs"), []byte(packed))
	}
	return nil
}

func (r *refFiles) write(u RefUpdate) (err error) {
	if err := r.format.checkRef(u.Name, u.Value); err != nil {
		return err
	}
	content := u.Value.ID.String()
	if u.Value.Target != "" {
		content = "ref: " + u.Value.Target
	}
	if u.Value != r.values[u.Name] {
		err = WriteFile(r.dir, path.Join(r.folder, u.Name), []byte(content+"\n"))
	}
	if err != nil || len(u.Log) == 0 {
		return err
	}
	var log []byte
	if !u.ReplaceLog {
		if log, err = r.readLog(u.Name); err != nil {
			return err
		}
	}
	for _, e := range u.Log {
		line := fmt.Sprintf("%s %s %s <%s> %d %+05d\t%s", r.format.padded(e.Old), r.format.padded(e.New), e.Name, e.Email, e.Time, e.Zone, e.Message)
		log = append(log, strings.ReplaceAll(line, "\n", " ")+"\n"...)
	}
	return WriteFile(r.dir, r.logPath(u.Name), log)
}

// WithoutRefs takes refs out of packed-refs, each with the line that peels it.
func WithoutRefs(packed string, names map[string]bool) string {
	var kept strings.Builder
	dropping := false
	for line := range strings.Lines(packed) {
		if line[0] != '^' {
			_, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			dropping = names[name]
		}
		if !dropping {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
