package plan

import (
	"cmp"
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

// These each name a file of certificates.
var (
	// bundleVariables replace a client's roots.
	bundleVariables = []string{
		"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE",
		"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "NIX_SSL_CERT_FILE", "HTTPLIB2_CA_CERTS", "HEX_CACERTS_PATH", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
	}
	// extraCAVariables add to them. Their file lacks the system's, which Node would parse at every start.
	extraCAVariables = []string{"NODE_EXTRA_CA_CERTS", "DENO_CERT"}
	// ownCAVariables overrule those above for one tool, and so are changed only if they are set.
	ownCAVariables = []string{"NPM_CONFIG_CAFILE", "npm_config_cafile", "YARN_HTTPS_CA_FILE_PATH", "CONDA_SSL_VERIFY", "COMPOSER_CAFILE", "BUNDLE_SSL_CA_CERT"}
)

// roots says where the certificates to trust are. Finding them reads none.
type roots struct {
	host    *host
	system  string
	company []rootFile
	// inside are trusted by commands alone, which could change them.
	inside []rootFile
	own    []byte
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
	add := func(name, from string) {
		if !filepath.IsAbs(name) {
			return
		}
		path, f := h.resolve(name)
		known := path == r.system || slices.ContainsFunc(r.company, func(file rootFile) bool { return file.path == path })
		switch {
		case known || !f.isOrdinary() || f.isDir():
		case commandsCanChange(in, h, name):
			r.inside = append(r.inside, rootFile{path: path})
		default:
			r.company = append(r.company, rootFile{path: path, from: from})
		}
	}
	for _, variables := range [][]string{bundleVariables, extraCAVariables, ownCAVariables} {
		for _, variable := range variables {
			add(environ.Get(in.Environ, variable), variable)
		}
	}
	if in.Policy.Masks() {
		for _, name := range in.readSettings(h, false).certificates {
			add(name, "your tools' settings")
		}
	}
	return r
}

// everyoneTrustsCA reports whether any client may meet parcai's CA, and not only git.
func (in Input) everyoneTrustsCA() bool {
	return len(in.CAPEM) > 0 && (in.Policy.Filtered() || in.swaps() && len(in.SwapPorts) > 0)
}

// commandsCanChange reports a file, or a link on the way to it, that a command may write.
func commandsCanChange(in Input, h *host, name string) bool {
	writable := []string{in.Project}
	for _, grant := range append([]policy.Path{{Path: cmp.Or(in.StateDir, in.SessionDir)}}, in.Policy.RW...) {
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
	for _, file := range slices.Concat([]rootFile{{path: r.system}}, r.company, r.inside) {
		f := r.host.lstat(file.path)
		digest.add(f.inode, file.path, fmt.Sprint(f.size, f.modTime, f.mode, file.changeable))
	}
	digest.add(0, string(r.own))
	return hexDigest(digest, 12) + ".pem"
}

func (r roots) extraName() string { return "extra-" + r.bundleName() }

// settings returns the variables that name the bundles, which a command finds in folder.
func (r roots) settings(in Input, folder string) (settings []string) {
	bundle, extra := filepath.Join(folder, r.bundleName()), filepath.Join(folder, r.extraName())
	for _, name := range bundleVariables {
		settings = append(settings, name+"="+bundle)
	}
	for _, name := range extraCAVariables {
		settings = append(settings, name+"="+extra)
	}
	for _, name := range ownCAVariables {
		if filepath.IsAbs(in.Getenv(name)) {
			settings = append(settings, name+"="+bundle)
		}
	}
	return settings
}

// extra is what commands trust beside the system's roots.
func (r roots) extra() ([]byte, error) {
	company, err := r.companyPEM()
	for _, file := range r.inside {
		company = append(company, certificatesIn(r.host.read(file.path))...)
	}
	return append(company, certificatesIn(r.own)...), err
}

func (r roots) bundle() ([]byte, error) {
	extra, err := r.extra()
	return append(certificatesIn(r.host.read(r.system)), extra...), err
}

// stores are the files that stand in for the system's and the JDKs' own, whose clients read no variable.
func (r roots) stores(in Input) (stores []rootStore) {
	if !in.everyoneTrustsCA() || in.Capabilities.OwnPaths {
		return nil
	}
	bundle := r.bundleName()
	if r.system != "" {
		stores = append(stores, rootStore{bundle, r.system})
	}
	for _, path := range javaStores(in, r.host) {
		f := r.host.lstat(path)
		stores = append(stores, rootStore{hexDigest(fmt.Append(nil, bundle, f.inode, f.size, f.modTime), 12) + ".jks", path})
	}
	return stores
}

// rootStore is a file among the bundles, and the real path at which it is shown too.
type rootStore struct{ name, replaces string }

// write writes the files that are missing.
func (r roots) write(in Input) error {
	if !r.needBundle() {
		return nil
	}
	folder := filepath.Join(in.networkFolder(), bundles)
	err := writeOnce(filepath.Join(folder, r.extraName()), r.extra)
	if err == nil {
		err = writeOnce(filepath.Join(folder, r.bundleName()), r.bundle)
	}
	for _, store := range r.stores(in) {
		if err != nil || store.replaces == r.system {
			continue
		}
		err = writeOnce(filepath.Join(folder, store.name), func() ([]byte, error) {
			own := certificatesInStore(r.host.read(store.replaces))
			if len(own) == 0 { // It is encrypted.
				own = decodeCertificates(r.host.read(r.system))
			}
			extra, err := r.extra()
			return javaStore(append(own, decodeCertificates(extra)...)), err
		})
	}
	return err
}

// coverStores mounts over those of the stores that the sandbox shows read-only.
func (b *builder) coverStores(r roots, folder string) {
	for _, store := range r.stores(b.in) {
		if outer, _ := b.mounts.at(store.replaces); outer.Kind == ReadOnly && !b.secrets.hide(store.replaces) && !b.inProject(store.replaces) {
			b.mounts[store.replaces] = Mount{Kind: ReadOnly, Target: store.replaces, Source: filepath.Join(folder, store.name), Why: "with parcai's CA"}
		}
	}
}

// companyPEM is what the proxy trusts beside the system's roots.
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
