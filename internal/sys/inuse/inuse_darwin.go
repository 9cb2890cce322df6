package inuse

import (
	"context"
	"os"
	"os/exec"
	"time"
)

// lease cannot tell, as macOS has no leases.
func lease(*os.File) (written, certain bool) { return false, false }

func unlease(file *os.File) { file.Close() }

func listWriters() map[identity]string {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	// It exits with 1 whenever it could not look at some process.
	listing, _ := exec.CommandContext(ctx, "/usr/sbin/lsof", "-nPw", "-F", lsofFields).Output()
	return parseLsof(string(listing))
}
