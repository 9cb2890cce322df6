package hunk

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// Each block of the text is edited or not, so the result of any choice is known.
func TestAnyChoiceOfHunks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		var from, to, want strings.Builder
		var picks []bool
		blocks, end := 1+random.IntN(5), []string{"\n", "\r\n"}[random.IntN(2)]
		for block := range blocks {
			versions := []string{"", "@@ -1,1 +1,1 @@" + end, fmt.Sprint("a", block, end, "b", block, end)}
			if block == blocks-1 {
				versions = append(versions, "unended")
			}
			old, changed, picked := versions[random.IntN(len(versions))], versions[random.IntN(len(versions))], random.IntN(2) == 0
			for i := range min(block, 1) * 8 {
				for _, text := range []*strings.Builder{&from, &to, &want} {
					fmt.Fprint(text, block, ".", i, end)
				}
			}
			from.WriteString(old)
			to.WriteString(changed)
			want.WriteString(map[bool]string{true: changed, false: old}[picked])
			if old != changed {
				picks = append(picks, picked)
			}
		}
		hunks := Split([]byte(from.String()), []byte(to.String()))
		if len(hunks) != len(picks) {
			t.Fatalf("%q to %q has %d hunks, want %d", &from, &to, len(hunks), len(picks))
		}
		var chosen []Hunk
		for i, picked := range picks {
			if picked {
				chosen = append(chosen, hunks[i])
			}
		}
		if got := Apply([]byte(from.String()), []byte(to.String()), chosen); string(got) != want.String() {
			t.Fatalf("%v of %q to %q gives %q", picks, &from, &to, got)
		}
	}
}
