package broker

import (
	"io"
	"testing"
)

func TestASpoolGivesWhatHasComeWhileItsSenderWaits(t *testing.T) {
	source, sender := io.Pipe()
	spool := NewSpool(source, t.TempDir())
	defer spool.Close()
	// The second write is taken only once the first has been kept.
	_, _ = io.WriteString(sender, "one ")
	_, _ = io.WriteString(sender, "two ")
	early := make([]byte, len("one two "))
	if _, err := io.ReadFull(spool, early); err != nil {
		t.Fatal(err)
	}
	go func() {
		_, _ = io.WriteString(sender, "three")
		sender.Close()
	}()
	if rest, err := io.ReadAll(spool); err != nil || string(early)+string(rest) != "one two three" {
		t.Errorf("got %q, %q and %v", early, rest, err)
	}
}
