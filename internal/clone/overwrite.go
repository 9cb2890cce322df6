package clone

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/parcai/parcai/internal/sys/inuse"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// A process that opens a file just as another is renamed over it writes to the old one, and that is lost.
// So while processes live, a merge goes into the file itself, and the kernel holds them back meanwhile.

// errReplace says that a file cannot be overwritten safely, and has to be replaced.
var errReplace = errors.New("it has to be replaced")

// overwrite gives the view's file a merged content. It fails with nofollow.ErrChanged if a command is in the way.
func (r *rebase) overwrite() (result stamp, err error) {
	it, a := r.it, r.it.area
	if _, links, _ := a.own.Usage(it.path); !a.live || links > 1 {
		return result, errReplace
	}
	file, release, err := a.openAlone(it.path)
	if err != nil {
		return result, err
	}
	defer release()
	if now, _ := a.own.Stat(it.path); !now.Same(it.own) {
		return result, nofollow.ErrChanged
	}
	if err := writeOver(file, it.own.Size, r.own); err != nil {
		return result, err
	}
	if result, err = a.own.Stat(it.path); err != nil || result.Inode != it.own.Inode {
		return result, nofollow.ErrChanged // A command has put its own file there.
	}
	nofollow.Outwait(result.ChangeTime)
	return result, nil
}

// openAlone waits a moment for readers. A running command may write back what it is reading, so that is waited for longer.
func (a *area) openAlone(name string) (file *os.File, release func(), err error) {
	const attempts = 10
	for range attempts {
		if file, release, err = inuse.Alone(a.view, name); !errors.Is(err, inuse.ErrOpen) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	switch {
	case err == nil:
		return file, release, nil
	case errors.Is(err, inuse.ErrOpen) && a.commandRuns:
		return nil, nil, nofollow.ErrChanged
	}
	return nil, nil, errReplace
}

// writeOver writes what lies beyond the old size first, so that a full disk leaves the file as it was.
func writeOver(file *os.File, oldSize int64, d draft) error {
	kept := min(oldSize, int64(len(d.text)))
	if _, err := file.WriteAt(d.text[kept:], kept); err != nil {
		return errors.Join(err, file.Truncate(oldSize))
	}
	if _, err := file.WriteAt(d.text[:kept], 0); err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(len(d.text))), file.Chmod(fs.FileMode(d.mode)))
}
