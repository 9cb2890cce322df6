package mcpserver

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestExcerpt(t *testing.T) {
	for written, want := range map[string]output{
		"":                 {},
		"a\tb\nc\\d\n":     {Text: "a\tb\nc\\d\n", Bytes: 8},
		"abcédef":          {Text: "abcédef", Bytes: 8},
		"\xff\x00\x1b[m\r": {Text: `\xff\x00\x1b[m\r`, Bytes: 6, Escaped: true},
		"123456789":        {Text: "1234\n[parcai cut 1 of 9 bytes here]\n6789", Bytes: 9, CutBytes: 1},
		"€€€€":             {Text: "€\n[parcai cut 6 of 12 bytes here]\n€", Bytes: 12, CutBytes: 6},
		"a😀😀b":             {Text: "a\n[parcai cut 8 of 10 bytes here]\nb", Bytes: 10, CutBytes: 8},
	} {
		e := &excerpt{limit: 8}
		fmt.Fprint(e, written)
		if got := e.output(); got != want {
			t.Errorf("%q gives %+v, want %+v", written, got, want)
		}
	}
}

func TestExcerptKeepsBothEndsInBoundedMemory(t *testing.T) {
	const limit = 64
	random := rand.New(rand.NewPCG(1, 2))
	e, all := &excerpt{limit: limit}, ""
	for i := range 1000 {
		part := strings.Repeat(fmt.Sprint(i%10), random.IntN(1<<random.IntN(9)))
		fmt.Fprint(e, part)
		all += part
		want := all
		if len(all) > limit {
			want = fmt.Sprintf("%s\n[parcai cut %d of %d bytes here]\n%s", all[:limit/2], len(all)-limit, len(all), all[len(all)-limit/2:])
		}
		if got, held := e.output().Text, cap(e.head)+cap(e.tail); got != want || held > 4*limit {
			t.Fatalf("write %d: %q in %d bytes, want %q", i, got, held, want)
		}
	}
}
