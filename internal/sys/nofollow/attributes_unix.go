//go:build unix

package nofollow

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The attributes in which Linux keeps a file's ACL, and the one that a folder passes on.
const (
	AccessACL  = "system.posix_acl_access"
	DefaultACL = "system.posix_acl_default"
)

// ACLSource marks a folder that a sandbox has rebuilt without the users of its ACL, whom it
// cannot name. The value is the absolute path at which the host has that folder.
const ACLSource = "user.parcai.acl-of"

// Attributes is the extended attributes that belong to a file's or a folder's user.
type Attributes map[string]string

// Attributes returns those of a file or folder. What cannot be opened has none.
func (d *Dir) Attributes(name string) Attributes {
	file, err := d.open(name, unix.O_RDONLY, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	return attributesOf(file)
}

func attributesOf(file *os.File) Attributes {
	const limit = 64 << 10 // Of the list, and of each value.
	fd := int(file.Fd())
	if size, err := unix.Flistxattr(fd, nil); size <= 0 || err != nil {
		return nil
	}
	attributes, buffer := Attributes{}, make([]byte, limit)
	size, _ := unix.Flistxattr(fd, buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if !isUsersAttribute(name) {
			continue
		}
		if size, err := unix.Fgetxattr(fd, name, buffer); err == nil {
			attributes[name] = string(buffer[:size])
		}
	}
	return attributes
}

// SetAttributes adds attributes to a file or folder, leaves it no ACL but the given one,
// and then sets its mode. Only an ACL that cannot be set is an error, since a mode
// without its ACL can let more people in.
func (d *Dir) SetAttributes(name string, attributes Attributes, mode uint32) error {
	if err := d.Chmod(name, ownerAll); err != nil {
		return err
	}
	file, err := d.open(name, unix.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_ = unix.Fremovexattr(int(file.Fd()), AccessACL)
	return errors.Join(setAttributes(file, attributes), unix.Fchmod(int(file.Fd()), mode))
}

func setAttributes(file *os.File, attributes Attributes) (err error) {
	// Backwards, since an ACL can take away the right to set the "user" ones.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(attributes))) {
		failure := unix.Fsetxattr(int(file.Fd()), name, []byte(attributes[name]), 0)
		if name == AccessACL {
			err = os.NewSyscallError("set the ACL of "+file.Name(), failure)
		}
	}
	return err
}
