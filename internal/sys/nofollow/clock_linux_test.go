package nofollow

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestAFileMadeAfterOutwaitHasALaterStamp(t *testing.T) {
	dir := t.TempDir()
	for i := range 50 {
		moment, path := time.Now().UnixNano(), filepath.Join(dir, fmt.Sprint(i))
		Outwait(moment)
		var stat unix.Stat_t
		if err := os.WriteFile(path, nil, 0o600); err != nil || unix.Stat(path, &stat) != nil {
			t.Fatal(err)
		}
		if early := moment - stat.Ctim.Nano(); early >= 0 {
			t.Fatalf("the stamp is %d ns too early", early)
		}
	}
}
