package plan

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const whyResolver = "leads to the DNS stub"

var resolvConf = []byte("nameserver " + netip.MustParseAddrPort(DNSAddress).Addr().String() + "\n")

// resolverFile is a file of the session's that is shown in place of one in /etc.
type resolverFile struct {
	// name differs whenever content does: a mount keeps showing the file that it was made from.
	name, replaces string
	content        []byte
}

func resolverFiles(h *host) []resolverFile {
	files := []resolverFile{{"resolv.conf", "/etc/resolv.conf", resolvConf}}
	path, _ := h.resolve("/etc/nsswitch.conf")
	if content, changed := reachDNS(string(h.read(path))); changed {
		files = append(files, resolverFile{"nsswitch-" + hexDigest([]byte(content), 8) + ".conf", "/etc/nsswitch.conf", []byte(content)})
	}
	return files
}

// reachDNS rewrites nsswitch.conf's line for hosts, which may end a lookup before
// it gets to DNS, or hand it to a service that the sandbox cannot reach.
func reachDNS(nsswitch string) (content string, changed bool) {
	var out strings.Builder
	for line := range strings.Lines(nsswitch) {
		setting, _, _ := strings.Cut(line, "#")
		if database, list, _ := strings.Cut(setting, ":"); strings.TrimSpace(database) == "hosts" {
			sources, wanted := strings.Fields(list), []string{"files", "dns"}
			if slices.Contains(sources, "myhostname") {
				wanted = []string{"files", "myhostname", "dns"}
			}
			if !slices.Equal(sources, wanted) {
				line, changed = "hosts: "+strings.Join(wanted, " ")+"\n", true
			}
		}
		out.WriteString(line)
	}
	return out.String(), changed
}

// substitute shows source under a name in /etc, and returns the inode that it covers.
func (b *builder) substitute(name, source string) (covered uint64, err error) {
	path, f := b.host.resolve(name)
	outer, _ := b.mounts.at(path)
	if f.isOrdinary() && !f.isDir() && !b.secrets.hide(path) && !b.inProject(path) && !within(path, "/proc") && !outer.Private {
		b.alsoNamed(name, path)
		b.mounts[path] = Mount{Kind: ReadOnly, Target: path, Source: source, Why: whyResolver}
		return f.inode, nil
	}
	// There is no file to mount over, and none may be made in the host's folder.
	path = b.host.placesOf(name)[0]
	outer, _ = b.mounts.above(path)
	b.mounts[path] = Mount{Kind: ReadOnly, Target: path, Source: source, Why: whyResolver}
	if outer.showsHost() {
		return 0, b.split(outer, []string{path})
	}
	return 0, nil
}

func (in Input) networkFolder() string { return filepath.Join(in.SessionDir, "network") }

// writeNetworkFiles writes those that are missing. No command can change them.
func writeNetworkFiles(in Input) error {
	h := in.host()
	for _, file := range resolverFiles(h) {
		if err := writeOnce(filepath.Join(in.networkFolder(), file.name), func() ([]byte, error) { return file.content, nil }); err != nil {
			return err
		}
	}
	return findRoots(in, h).write(in)
}

// writeOnce never replaces a whole file, which a sandbox may have mounted. An empty
// one is what a power cut left.
func writeOnce(path string, produce func() ([]byte, error)) error {
	if info, err := os.Lstat(path); err == nil && info.Size() > 0 {
		return nil
	} else if err == nil {
		_ = os.Remove(path)
	}
	content, err := produce()
	if err != nil {
		return err
	}
	temporary := path + "." + rand.Text()
	defer os.Remove(temporary)
	// Whatever the umask: in /etc, a file that the world may not read is hidden from root.
	err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(temporary, content, 0o600), os.Chmod(temporary, 0o644)) //nolint:gosec // It holds no secret.
	if err == nil {
		err = os.Link(temporary, path)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return problem.New("cannot write the session's network settings: %s", termsafe.Line(err.Error())).Hint("free some disk space")
	}
	return nil
}
