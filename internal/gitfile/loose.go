package gitfile

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// WriteObject adds an object of a kind such as "blob" to a folder like .git/objects, which no git is using.
func WriteObject(folder *nofollow.Dir, format Format, kind string, content []byte) (ObjectID, error) {
	object, sum := append(fmt.Appendf(nil, "%s %d\x00", kind, len(content)), content...), sha1.New()
	if format.SHA256 {
		sum = sha256.New()
	}
	sum.Write(object)
	id := ObjectID(sum.Sum(nil))
	var packed bytes.Buffer
	deflate(&packed, object)
	return id, WriteFile(folder, looseName(id), packed.Bytes())
}
