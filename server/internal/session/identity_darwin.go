package session

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identityOf names a folder in a way that outlasts a rename, or is "".
func identityOf(folder string) string {
	var stat unix.Stat_t
	if unix.Stat(folder, &stat) != nil {
		return ""
	}
	return fmt.Sprint(stat.Ino, stat.Btim.Sec, stat.Btim.Nsec)
}
