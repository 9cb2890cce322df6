package inuse

import (
	"errors"
	"os"
	"time"

	"github.com/parcai/parcai/internal/sys/lsof"
)

// lease cannot tell, as macOS has no leases.
func lease(*os.File) (written, certain bool) { return false, false }

func leaseAlone(*os.File) error { return errors.ErrUnsupported }

func unlease(file *os.File) { file.Close() }

func listWriters() map[identity]string {
	// It fails whenever it could not look at some process.
	files, _ := lsof.List(lsof.Program, 30*time.Second)
	writers := map[identity]string{}
	for _, file := range files {
		if id := (identity{file.Device, file.Inode}); file.Writing && file.Inode != 0 && writers[id] == "" {
			writers[id] = describe(file.Command, file.PID)
		}
	}
	return writers
}
