package rig

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/testkit"
)

// opaque marks a folder of an overlay's upper layer that hides the lower one's.
const opaque = "user.overlay.opaque"

// At makes a world in a given folder, since stored state names its project's path.
// Other runs of the tests wait for their turn at it.
func At(t testing.TB, root string) *World {
	t.Helper()
	parent, err := os.Open(filepath.Dir(root))
	Check(t, err)
	t.Cleanup(func() { parent.Close() })
	Check(t, unix.Flock(int(parent.Fd()), unix.LOCK_EX))
	testkit.RemoveAll(root) // A run that was killed leaves it.
	Check(t, os.Mkdir(root, 0o755))
	t.Cleanup(func() { testkit.RemoveAll(root) })
	w := newWorld(t, root)
	t.Cleanup(w.close)
	return w
}

// Testdata returns the path of a file of the suite's.
func Testdata(name string) string { return staged("testdata", name) }

// Pack writes a folder, with its overlays' marks, to a .tar.gz. It leaves out what has one of the names.
func Pack(folder, archive string, without ...string) error {
	file, err := os.Create(archive)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(file)
	packed := tar.NewWriter(zipped)
	err = filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		switch {
		case info != nil && info.IsDir() && slices.Contains(without, info.Name()):
			return fs.SkipDir
		case err != nil || path == folder:
			return err
		}
		return packEntry(packed, path, path[len(folder)+1:], info)
	})
	return errors.Join(err, packed.Close(), zipped.Close(), file.Close())
}

func packEntry(packed *tar.Writer, path, name string, info fs.FileInfo) error {
	link, _ := os.Readlink(path)
	header, err := tar.FileInfoHeader(info, link)
	if err != nil {
		return err
	}
	header.Name, header.Format, header.Uname, header.Gname = name, tar.FormatPAX, "", ""
	if _, err := unix.Lgetxattr(path, opaque, nil); err == nil {
		header.PAXRecords = map[string]string{"SCHILY.xattr." + opaque: "y"}
	}
	if err := packed.WriteHeader(header); err != nil || header.Size == 0 {
		return err
	}
	content, err := os.ReadFile(path)
	if err == nil {
		_, err = packed.Write(content)
	}
	return err
}

// Unpack reverses Pack.
func Unpack(archive, folder string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	zipped, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	for packed := tar.NewReader(zipped); ; {
		header, err := packed.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = unpackEntry(packed, header, filepath.Join(folder, header.Name))
		}
		if err != nil {
			return err
		}
	}
}

func unpackEntry(packed io.Reader, header *tar.Header, path string) error {
	switch header.Typeflag {
	case tar.TypeDir:
		err := os.MkdirAll(path, fs.FileMode(header.Mode)|0o700)
		if err == nil && header.PAXRecords["SCHILY.xattr."+opaque] != "" {
			err = unix.Setxattr(path, opaque, []byte("y"), 0)
		}
		return err
	case tar.TypeChar:
		return unix.Mknod(path, unix.S_IFCHR, 0) // An overlay's deletion.
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, path)
	}
	content, err := io.ReadAll(packed)
	return errors.Join(err, os.WriteFile(path, content, fs.FileMode(header.Mode)), os.Chtimes(path, header.ModTime, header.ModTime))
}
