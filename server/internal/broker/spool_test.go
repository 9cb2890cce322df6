package broker

import (
	"io"
	"strings"
	"testing"
)

func TestASpoolGivesWhatHasComeWhileItsSenderWaits(t *testing.T) {
	source, sender := io.Pipe()
	spool := new(Spools).New(source, t.TempDir())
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

func TestSpoolsShareTheirRoom(t *testing.T) {
	var all Spools
	all.used.Store(maxSpooled - 1)
	first := all.New(strings.NewReader("one"), t.TempDir())
	<-first.done
	second := all.New(strings.NewReader("two"), t.TempDir())
	<-second.done
	if got, _ := io.ReadAll(second); first.size != 3 || second.size != 0 || string(got) != "two" {
		t.Errorf("they kept %d and %d bytes, and the second gives %q", first.size, second.size, got)
	}
	first.Close()
	second.Close()
	if left := maxSpooled - all.used.Load(); left != 1 {
		t.Errorf("%d bytes are free afterwards", left)
	}
}
