package plan

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // The format prescribes it, and nothing rests on it.
	"encoding/asn1"
	"encoding/binary"
	"encoding/pem"
	"path/filepath"
	"slices"
	"strconv"
)

var (
	// systemJavaStores are shared by a distribution's JDKs.
	systemJavaStores = []string{"/etc/ssl/certs/java/cacerts", "/etc/pki/ca-trust/extracted/java/cacerts", "/var/lib/ca-certificates/java-cacerts"}
	// jdkFolders hold a JDK in each of their folders.
	jdkFolders = []string{"/usr/lib/jvm", "~/.sdkman/candidates/java", "~/.jdks", "~/.asdf/installs/java", "~/.local/share/mise/installs/java"}
)

// javaStores returns the real paths of the JDKs' own lists of roots. Java reads no variable
// for those but JAVA_TOOL_OPTIONS, which it announces at every start.
func javaStores(in Input, h *host) (stores []string) {
	add := func(path string, f file) {
		if f.mode.IsRegular() && f.exists && !slices.Contains(stores, path) {
			stores = append(stores, path)
		}
	}
	for _, name := range systemJavaStores {
		add(h.resolve(name))
	}
	homes := []string{in.Getenv("JAVA_HOME")}
	for _, folder := range jdkFolders {
		if path, f := h.resolve(in.expand(folder)); f.isDir() {
			for _, entry := range h.list(path) {
				if entry.IsDir() {
					homes = append(homes, filepath.Join(path, entry.Name()))
				}
			}
		}
	}
	for _, home := range homes {
		if !filepath.IsAbs(home) {
			continue
		}
		path, f := h.resolve(home + "/lib/security/cacerts")
		if !f.exists {
			path, f = h.resolve(home + "/jre/lib/security/cacerts")
		}
		add(path, f)
	}
	return stores
}

// certificatesInStore finds the certificates in a JKS or PKCS #12 file, where they lie in clear between fields of no interest.
func certificatesInStore(store []byte) (all [][]byte) {
	for {
		at := bytes.Index(store, []byte{0x30, 0x82}) // a sequence with a length of two bytes
		if at < 0 {
			return all
		}
		var certificate struct {
			Signed    asn1.RawValue
			Algorithm struct{ ID asn1.ObjectIdentifier }
			Signature asn1.BitString
		}
		rest, err := asn1.Unmarshal(store[at:], &certificate)
		if err != nil {
			store = store[at+1:]
			continue
		}
		all, store = append(all, store[at:len(store)-len(rest)]), rest
	}
}

func decodeCertificates(bundle []byte) (all [][]byte) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		all = append(all, block.Bytes)
	}
	return all
}

// javaStore writes a JKS file, which every JDK reads, with the password that all give their cacerts.
func javaStore(certificates [][]byte) []byte {
	const magic, version, trustedCertificate = 0xfeedfeed, 2, 2
	number := binary.BigEndian.AppendUint32
	text := func(out []byte, s string) []byte {
		return append(binary.BigEndian.AppendUint16(out, uint16(len(s))), s...) //nolint:gosec // These are a few letters.
	}
	out := number(number(number(nil, magic), version), uint32(len(certificates))) //nolint:gosec // The files have at most 1 MiB.
	for i, der := range certificates {
		out = text(number(out, trustedCertificate), "root-"+strconv.Itoa(i))
		out = text(binary.BigEndian.AppendUint64(out, 0), "X.509") // after the date
		out = append(number(out, uint32(len(der))), der...)        //nolint:gosec // As above.
	}
	// The password is in UTF-16, and the rest is the format's fixed salt.
	digest := sha1.Sum(slices.Concat([]byte("\x00c\x00h\x00a\x00n\x00g\x00e\x00i\x00tMighty Aphrodite"), out)) //nolint:gosec // As in the import.
	return append(out, digest[:]...)
}
