package statefile

import (
	"bytes"
	"encoding/gob"
	"errors"
	"os"
	"strings"
	"testing"
)

func TestReadsOnlyWholeFilesOfAKnownFormat(t *testing.T) {
	name := t.TempDir() + "/state"
	var got string
	if err := errors.Join(WriteDurably(name, "\xff\n"), Read(name, &got)); err != nil || got != "\xff\n" {
		t.Fatalf("%q, %v", got, err)
	}
	if Write(name, func() {}) == nil || Read(name, &got) != nil {
		t.Error("a failed write did not leave the earlier file")
	}
	whole, _ := os.ReadFile(name)
	for length := range whole {
		if err := errors.Join(os.WriteFile(name, whole[:length], 0o600), Read(name, &got)); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("cut to %d bytes: %v", length, err)
		}
	}
	var newer bytes.Buffer
	if err := errors.Join(gob.NewEncoder(&newer).Encode(Format+1), os.WriteFile(name, newer.Bytes(), 0o600), Read(name, &got)); !errors.Is(err, ErrNewer) {
		t.Errorf("a newer format: %v", err)
	}
}
