package intercept

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// naive replaces by the definition, and stops where more text could make a difference.
func naive(pairs []pair, text string, last bool) (out string) {
	for text != "" {
		best := pair{}
		for _, p := range pairs {
			if !last && len(text) < len(p.from) && strings.HasPrefix(p.from, text) {
				return out
			}
			if strings.HasPrefix(text, p.from) && len(p.from) > len(best.from) {
				best = p
			}
		}
		if best.from == "" {
			best = pair{from: text[:1], to: text[:1]}
		}
		out, text = out+best.to, text[len(best.from):]
	}
	return out
}

func TestAnyChunkingEqualsTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Few letters make strings overlap and nest.
		letters := func(least, most int) string {
			return string(rapid.SliceOfN(rapid.SampledFrom([]byte("ab\xff")), least, most).Draw(t, "letters"))
		}
		shortest := rapid.IntRange(1, 32).Draw(t, "shortest")
		var pairs []pair
		for i := range rapid.IntRange(1, 5).Draw(t, "strings") {
			from := letters(shortest, shortest+8)
			if i > 0 && rapid.Bool().Draw(t, "nested") {
				from = pairs[i-1].from + letters(1, 3)
			}
			pairs = append(pairs, pair{from: from, to: fmt.Sprintf("<%d>", i)})
		}
		text := ""
		for range rapid.IntRange(0, 10).Draw(t, "parts") {
			from := rapid.SampledFrom(pairs).Draw(t, "pair").from
			text += rapid.SampledFrom([]string{from, from[:len(from)/2], from[:len(from)-1], strings.Repeat("z", 37)}).Draw(t, "part") + letters(0, 3)
		}
		s := stream{replacer: newReplacer(pairs)}
		var out []byte
		for at := 0; at < len(text); {
			end := rapid.IntRange(at+1, len(text)).Draw(t, "end")
			out, at = s.push(out, []byte(text[at:end]), false), end
			if want := naive(pairs, text[:at], false); string(out) != want {
				t.Fatalf("after %q: released %q, want %q", text[:at], out, want)
			}
			if !slices.ContainsFunc(pairs, func(p pair) bool {
				return len(s.held) < len(p.from) && strings.HasPrefix(p.from, string(s.held))
			}) {
				t.Fatalf("holds %q, which is no proper prefix", s.held)
			}
		}
		want := naive(pairs, text, true)
		if got, whole := string(s.push(out, nil, true)), s.replacer.replace(text, nil); got != want || whole != want {
			t.Fatalf("chunked %q, whole %q, want %q", got, whole, want)
		}
	})
}

func TestMasksKeepTheLength(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(8, 20).Draw(t, "length")
		value := rapid.SliceOfN(rapid.SampledFrom([]byte("aZ0 /+%\"\\\n<é\xff")), n, n)
		for _, p := range masks(string(value.Draw(t, "real")), string(value.Draw(t, "fake"))) {
			if len(p.from) != len(p.to) {
				t.Fatalf("%q becomes %q", p.from, p.to)
			}
		}
	})
}

func TestEncodedEchoesDecodeToTheFake(t *testing.T) {
	html := Secret{Real: "REAL&<tag>12", Fake: "fakeLetters3"}
	m := newMasker([]Secret{password, reshaped, html})
	for _, s := range []Secret{password, reshaped, html} {
		same(t, "percent", must(url.QueryUnescape(m.text(url.QueryEscape(s.Real)))), s.Fake)
		var got string
		if err := json.Unmarshal([]byte(m.text(string(must(json.Marshal(s.Real))))), &got); err != nil {
			t.Fatal(err)
		}
		same(t, "JSON", got, s.Fake)
	}
	same(t, "PHP", m.text(`RE\/AL+p w&\"=1\u00e9`), `fa\/ke+x y&\"=2\u00e9`)
	same(t, "lower case", m.text(`RE%2fAL%2bp%20w%26%22%3d1%c3%a9`), `fa%2fke%2bx%20y%26%22%3d2%c3%a9`)
	same(t, "no escape of that length", m.text(`REAL\/with+signs=`), reshaped.Fake+"x")
}

func dozens() (secrets []Secret, text []byte) {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/"
	source := rand.New(rand.NewPCG(1, 2))
	random := func(n int) (out []byte) {
		for range n {
			out = append(out, alphabet[source.IntN(len(alphabet))])
		}
		return out
	}
	for i := range 48 {
		secrets = append(secrets, Secret{Real: string(random(8 + i)), Fake: string(random(8 + i)), Hosts: token.Hosts})
	}
	return secrets, random(1 << 20)
}

func TestStreamAllocatesNothing(t *testing.T) {
	secrets, text := dozens()
	text = append(text[:chunkSize], secrets[0].Real+secrets[9].Real[:9]...)
	s := stream{replacer: newMasker(secrets).replacer}
	var out []byte
	same(t, "allocations", testing.AllocsPerRun(50, func() { out = s.push(out[:0], text, false) }), 0)
}

func BenchmarkStream(b *testing.B) {
	secrets, text := dozens()
	s := stream{replacer: newMasker(secrets).replacer}
	var out []byte
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		out = s.push(out[:0], text, false)
	}
}

func BenchmarkNewMasker(b *testing.B) {
	secrets, _ := dozens()
	for b.Loop() {
		newMasker(secrets)
	}
}

func BenchmarkGibibyte(b *testing.B) {
	secrets, text := dozens()
	for name, h2 := range map[string]bool{"h1": false, "h2": true} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, h2, h2, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", fmt.Sprint(1<<30))
				for range 1024 {
					_, _ = w.Write(text)
				}
			}, func(o *Options) { o.Secrets = func() []Secret { return secrets } })
			r.client.Timeout = 0
			b.SetBytes(1 << 30)
			b.ReportAllocs()
			for b.Loop() {
				same(b, "size", must(io.Copy(io.Discard, r.send(request("GET", "/", nil)).Body)), 1<<30)
			}
		})
	}
}
