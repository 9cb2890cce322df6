package nofollow

import "golang.org/x/sys/unix"

// Exchange swaps two paths in one step. Some filesystems cannot.
func (d *Dir) Exchange(name string, with *Dir, otherName string) error {
	return d.between("exchange", name, with, otherName, func(fd int, base string, otherFD int, otherBase string) error {
		return unix.RenameatxNp(fd, base, otherFD, otherBase, unix.RENAME_SWAP)
	})
}
