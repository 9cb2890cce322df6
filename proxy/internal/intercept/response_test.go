package intercept

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"testing"
	"time"
)

func TestEveryPartOfAResponseIsMasked(t *testing.T) {
	everyProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		r := start(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Link", token.Real)
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Set("X-"+token.Real, "name")
			w.Header().Set("Trailer", "Announced")
			w.Header()["Content-Type"] = nil
			for _, c := range []byte(token.Real + elsewhere.Real + "tok_") {
				put(w, string(c))
			}
			w.Header().Set("Announced", token.Real)
			w.Header().Set(http.TrailerPrefix+"Surprise", token.Real)
		})
		early := ""
		res, body := r.fetch(request("GET", "/", nil).WithContext(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
			Got1xxResponse: func(_ int, h textproto.MIMEHeader) error { early = h.Get("Link"); return nil },
		})))
		same(t, "the client's protocol", res.ProtoMajor == 2, strings.Contains(t.Name(), "/h2"))
		same(t, "body", body, token.Fake+elsewhere.Fake+"tok_")
		for i, got := range []string{early, res.Header.Get("Link"), res.Trailer.Get("Announced"), res.Trailer.Get("Surprise")} {
			same(t, fmt.Sprint("part ", i), got, token.Fake)
		}
		same(t, "name", res.Header.Get("X-"+token.Real), "")
		same(t, "guessed type", res.Header.Get("Content-Type"), "")
	})
}

func TestFullDuplexWithoutDelay(t *testing.T) {
	everyProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		r := start(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex()
			buffer := make([]byte, 100)
			for {
				n, err := r.Body.Read(buffer)
				put(w, string(buffer[:n]))
				if err != nil {
					break
				}
			}
			put(w, r.Trailer.Get("Sum"))
		})
		upload, send := io.Pipe()
		defer send.Close()
		req := request("POST", "/", upload)
		req.Trailer = http.Header{"Sum": {"42"}}
		go put(send, "hello\n")
		res := r.send(req)
		expect(t, res.Body, "hello\n")
		for range 3 {
			put(send, "data: "+password.Fake+"\n\n")
			expect(t, res.Body, "data: "+password.Fake+"\n\n")
		}
		send.Close()
		same(t, "request trailer", string(must(io.ReadAll(res.Body))), "42")
	})
}

func TestLengthsAndRanges(t *testing.T) {
	everyProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		padding := strings.Repeat("\x00\xff", chunkSize/2-3)
		fake := padding + token.Fake + padding
		r := start(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/none" {
				w.Header().Set("Content-Encoding", "br")
				w.WriteHeader(http.StatusNoContent)
				return
			}
			w.Header().Set("Etag", `"1"`)
			w.Header().Set("Accepted", r.Header.Get("Accept-Encoding"))
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(padding+token.Real+padding))
		})
		for _, c := range []struct {
			req            *http.Request
			status, length int
			body, accepted string
		}{
			{request("GET", "/", nil, "Accept-Encoding", "br, GZIP;q=0.5, zstd, *"), 200, len(fake), fake, "gzip;q=0.5"},
			{request("HEAD", "/", nil, "Accept-Encoding", "br"), 200, len(fake), "", "identity"},
			{request("GET", "/", nil, "Range", "bytes=9-", "Accept-Encoding", "gzip"), 206, len(fake) - 9, fake[9:], "identity"},
			{request("GET", "/", nil, "If-None-Match", `"1"`), 304, 0, "", ""},
			{request("GET", "/none", nil), 204, 0, "", ""},
		} {
			res, body := r.fetch(c.req)
			same(t, "status", res.StatusCode, c.status)
			same(t, "length", res.ContentLength, int64(c.length))
			same(t, "body", body, c.body)
			same(t, "accepted", res.Header.Get("Accepted"), c.accepted)
		}
	})
}

type compressor interface {
	io.WriteCloser
	Flush() error
}

func TestCompressedStreams(t *testing.T) {
	for name, open := range map[string]func(io.Writer) compressor{
		"gzip":         func(w io.Writer) compressor { return gzip.NewWriter(w) },
		"Deflate zlib": func(w io.Writer) compressor { return zlib.NewWriter(w) },
		"deflate bare": func(w io.Writer) compressor { return must(flate.NewWriter(w, 6)) },
	} {
		next := make(chan struct{}, 3)
		r := newRig(t, false, true, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", strings.Fields(name)[0])
			put(w, "")
			z := open(w)
			for _, text := range []string{"data: 1\n\n" + token.Real[:7], token.Real[7:] + "\n\n"} {
				<-next
				_, _ = io.WriteString(z, text)
				_ = z.Flush()
				put(w, "")
			}
			z.Close()
			w.Header().Set(http.TrailerPrefix+"After", token.Real)
		})
		res := r.send(request("GET", "/", nil))
		next <- struct{}{}
		expect(t, res.Body, "data: 1\n\n")
		next <- struct{}{}
		same(t, name, string(must(io.ReadAll(res.Body))), token.Fake+"\n\n")
		same(t, "coding", res.Header.Get("Content-Encoding"), "")
		same(t, "trailer", res.Trailer.Get("After"), token.Fake)
	}
}

func zipped(text string) string {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	_, _ = io.WriteString(z, text)
	z.Close()
	return out.String()
}

func TestCodings(t *testing.T) {
	file := zipped("an archive")
	for _, c := range []struct {
		path, kind, coding string
		status             int
		sent, want         string // want is part of a refusal
	}{
		{"/a.gz", "application/gzip", "", 200, file, file},
		{"/a", "application/x-gzip", "gzip", 200, file, file},
		{"/a.tgz", "application/x-tar", "x-gzip", 206, file[3:], file[3:]},
		{"/a.gz", "text/html", "gzip", 200, zipped(token.Real), token.Fake},
		{"/members", "text/plain", "gzip", 200, zipped(token.Real[:5]) + zipped(token.Real[5:]), token.Fake},
		{"/twice", "text/plain", "gzip, identity, gzip", 200, zipped(zipped(token.Real)), token.Fake},
		{"/empty", "text/plain", "gzip", 200, "", ""},
		{"/br", "text/plain", "br", 502, "bytes", `"br"`},
		{"/deep", "text/plain", "gzip, gzip, gzip, gzip", 502, zipped(zipped(zipped(file))), "have the server send gzip"},
		{"/part", "text/plain", "gzip", 502, file, "without Range"},
	} {
		r := newRig(t, false, false, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.kind)
			w.Header().Set("Content-Encoding", c.coding)
			if c.status == 206 || c.path == "/part" {
				w.WriteHeader(http.StatusPartialContent)
			}
			_, _ = io.WriteString(w, c.sent)
		})
		res, body := r.fetch(request("GET", c.path, nil))
		same(t, c.path, res.StatusCode, c.status)
		if c.status == 502 {
			mentions(t, body, c.want)
		} else {
			same(t, c.path, body, c.want)
		}
	}
}

func TestTruncationStaysAnError(t *testing.T) {
	everyProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		cut := make(chan struct{}, 1)
		r := start(func(w http.ResponseWriter, r *http.Request) {
			text := "start " + token.Real[:len(token.Real)-1]
			switch r.URL.Path {
			case "/gzip":
				w.Header().Set("Content-Encoding", "gzip")
				put(w, zipped(text)[:len(zipped(text))-4])
				<-cut
				return
			case "/length":
				w.Header().Set("Content-Length", "1000")
			}
			put(w, text)
			<-cut
			panic(http.ErrAbortHandler)
		})
		for _, path := range []string{"/chunked", "/length", "/gzip"} {
			req := request("GET", path, nil)
			if path == "/gzip" {
				cut <- struct{}{}
			}
			res := r.send(req)
			expect(t, res.Body, "start ")
			if path != "/gzip" {
				cut <- struct{}{}
			}
			if rest, err := io.ReadAll(res.Body); err == nil || len(rest) > 0 {
				t.Errorf("%s: read %q, %v", path, rest, err)
			}
		}
	})
}

func TestExpectContinue(t *testing.T) {
	everyProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		r := start(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/no" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			fmt.Fprint(w, len(must(io.ReadAll(r.Body))))
		})
		r.client.Transport.(*http.Transport).ExpectContinueTimeout = patience
		res, _ := r.fetch(request("PUT", "/no", strings.NewReader("12345"), "Expect", "100-continue"))
		same(t, "refused", res.StatusCode, http.StatusUnauthorized)
		_, body := r.fetch(request("PUT", "/", strings.NewReader("12345"), "Expect", "100-continue"))
		same(t, "accepted", body, "5")
	})
}
