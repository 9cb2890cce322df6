package plan

import (
	"encoding/pem"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	// bundleFolder shows the folder bundles of the session's network folder.
	bundleFolder = "/run/parcai-ca"
	bundles      = "ca"
	caFileKey    = "network.ca_file"
)

// caVariables each name a file of certificates. Most replace the system's.
var caVariables = []string{
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	"GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE",
}

// roots says where the certificates to trust are. Finding them reads none.
type roots struct {
	host    *host
	system  string
	company []rootFile
	own     []byte
}

type rootFile struct {
	path, from string
	// changeable marks a file that a command could change or replace.
	changeable bool
}

func findRoots(in Input, h *host) roots {
	r := roots{host: h, own: in.CAPEM}
	for _, name := range systemBundles {
		if path, f := h.resolve(name); f.exists {
			r.system = path
			break
		}
	}
	if name := in.Policy.CAFile; name != "" {
		path, _ := h.resolve(name)
		r.company = append(r.company, rootFile{path, caFileKey, commandsCanChange(in, h, name)})
	}
	for _, variable := range caVariables {
		name := environ.Get(in.Environ, variable)
		if !filepath.IsAbs(name) {
			continue
		}
		path, f := h.resolve(name)
		known := path == r.system || slices.ContainsFunc(r.company, func(file rootFile) bool { return file.path == path })
		if !known && f.isOrdinary() && !f.isDir() && !commandsCanChange(in, h, name) {
			r.company = append(r.company, rootFile{path: path, from: variable})
		}
	}
	return r
}

// commandsCanChange reports a file, or a link on the way to it, that a command may write.
func commandsCanChange(in Input, h *host, name string) bool {
	writable := []string{in.Project}
	for _, grant := range append([]policy.Path{{Path: in.SessionDir}}, in.Policy.RW...) {
		path, _ := h.resolve(grant.Path)
		writable = append(writable, path)
	}
	path, _ := h.resolve(name)
	return withinAny(path, writable) || h.followsLink(name, func(link string) bool { return withinAny(link, writable) })
}

func (r roots) needBundle() bool { return len(r.own) > 0 || len(r.company) > 0 }

// bundleName changes with the bundle's inputs, so that commands with different
// ones can run side by side, and a bundle that exists is up to date.
func (r roots) bundleName() string {
	var digest fingerprint
	for _, file := range append([]rootFile{{path: r.system}}, r.company...) {
		f := r.host.lstat(file.path)
		digest.add(f.inode, file.path, fmt.Sprint(f.size, f.modTime, f.mode, file.changeable))
	}
	digest.add(0, string(r.own))
	return hexDigest(digest, 12) + ".pem"
}

func (r roots) bundle() ([]byte, error) {
	company, err := r.companyPEM()
	return slices.Concat(certificatesIn(r.host.read(r.system)), company, certificatesIn(r.own)), err
}

func (r roots) companyPEM() (all []byte, err error) {
	for _, file := range r.company {
		subject := file.from + ": " + termsafe.Name(file.path)
		if file.changeable {
			return nil, problem.New("%s cannot be trusted: a command could change it", subject).
				Hint("keep it outside the project and every rw path")
		}
		content := r.host.read(file.path)
		certificates := certificatesIn(content)
		switch {
		case len(certificates) > 0 || file.from != caFileKey: // A variable may be meant for another tool.
			all = append(all, certificates...)
		case content == nil:
			return nil, problem.New("%s is missing, unreadable or larger than %d MiB", subject, maxCopySize>>20).Hint("correct the path, or remove the key")
		default:
			return nil, problem.New("%s holds no certificate in PEM form", subject).Hint("convert a binary one with `openssl x509 -inform der -in FILE`")
		}
	}
	return all, nil
}

// certificatesIn copies only the certificates, because such a file may hold a key too.
func certificatesIn(file []byte) (certificates []byte) {
	rest, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	for {
		var block *pem.Block
		block, rest = pem.Decode(rest)
		if block == nil {
			return certificates
		}
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
}
