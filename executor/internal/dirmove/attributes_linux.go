package dirmove

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// copyAttributes copies a folder's own extended attributes and access lists. source is its path.
func copyAttributes(from, to int, source string) error {
	// A new folder inherits these from the one above.
	_, _ = unix.Fremovexattr(to, nofollow.AccessACL), unix.Fremovexattr(to, nofollow.DefaultACL)
	size, err := unix.Flistxattr(from, nil)
	if err != nil || size == 0 {
		return err
	}
	// The kernel allows no more for a list or for a value.
	buffer := make([]byte, 64<<10)
	if size, err = unix.Flistxattr(from, buffer); err != nil {
		return err
	}
	shortened := false
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		isACL := name == nofollow.AccessACL || name == nofollow.DefaultACL
		if !isACL && !strings.HasPrefix(name, "user.") {
			continue
		}
		if size, err = unix.Fgetxattr(from, name, buffer); err != nil {
			return err
		}
		value := buffer[:size]
		if isACL {
			value = withoutStrangers(value)
			shortened = shortened || len(value) < size
		}
		if err := unix.Fsetxattr(to, name, value, 0); err != nil {
			return err
		}
	}
	if !shortened {
		return nil
	}
	if err := unix.Fsetxattr(to, nofollow.ACLSource, []byte(source), unix.XATTR_CREATE); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}

// withoutStrangers drops an ACL's entries for users and groups that have no id in
// the sandbox, which it cannot write. The layout is that of linux/posix_acl_xattr.h.
func withoutStrangers(acl []byte) []byte {
	const headerSize, entrySize, namedUser, namedGroup = 4, 8, 0x02, 0x08
	if len(acl) < headerSize || (len(acl)-headerSize)%entrySize != 0 {
		return acl
	}
	kept := slices.Clone(acl[:headerSize])
	for entry := range slices.Chunk(acl[headerSize:], entrySize) {
		tag, id := binary.LittleEndian.Uint16(entry), binary.LittleEndian.Uint32(entry[4:])
		if tag != namedUser && tag != namedGroup || id != math.MaxUint32 {
			kept = append(kept, entry...)
		}
	}
	return kept
}
