//go:build linux

package e2e

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/net/websocket"

	"github.com/parcai/parcai/e2e/internal/rig"
)

var protocols = []string{"--http1.1", "--http2"}

func TestEchoesComeBackAsFakes(t *testing.T) {
	t.Parallel()
	o, fake := goSwapping(t)
	o.secure.HandleFunc("/echo/{form}", func(w http.ResponseWriter, r *http.Request) {
		token := r.Header.Get("X-Api-Key")
		w.Header().Set("X-Echo", token)
		text := "<" + token + ">"
		switch r.PathValue("form") {
		case "whole":
			fmt.Fprint(w, text)
		case "bytewise":
			for _, letter := range text {
				fmt.Fprintf(w, "%c", letter)
				w.(http.Flusher).Flush()
			}
		case "gzipped":
			w.Header().Set("Content-Encoding", "gzip")
			zipper := gzip.NewWriter(w)
			fmt.Fprint(zipper, text)
			zipper.Close()
		}
	})
	const request = `%s --compressed -H "X-Api-Key: $MY_TOKEN" -D - %s`
	for _, form := range []string{"whole", "bytewise", "gzipped"} {
		url := o.secure.URL("api.test", "/echo/"+form)
		for _, protocol := range protocols {
			o.inside("curl -sS "+request, protocol, url).succeeds().omits(realToken).says("(?i:x-echo): "+fake, "^<"+fake+">$")
			same(t, "the header", o.received(o.secure).Header.Get("X-Api-Key"), realToken)
		}
		o.curlOutside(request, "", url).says("^<" + realToken + ">$")
		o.received(o.secure)
	}
}

func TestEachEventArrivesBeforeTheNextIsSent(t *testing.T) {
	t.Parallel()
	o, fake := goSwapping(t)
	events := make(chan string, 1)
	o.secure.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			select {
			case <-r.Context().Done():
				return
			case event := <-events:
				if event == "" {
					return
				}
				fmt.Fprintf(w, "data: %s\n\n", event)
				w.(http.Flusher).Flush()
			}
		}
	})
	for _, protocol := range protocols {
		curl := o.script(fmt.Sprintf("curl -sSN -m 20 %s %s", protocol, o.secure.URL("api.test", "/events")))
		stdout, err := curl.StdoutPipe()
		rig.Check(t, err)
		rig.Check(t, curl.Start())
		stream := bufio.NewReader(stdout)
		for sent, shown := range map[string]string{"one": "one", realToken: fake, realToken[:5]: realToken[:5]} {
			events <- sent
			want := "data: " + shown + "\n\n"
			got := make([]byte, len(want))
			_, err := io.ReadFull(stream, got)
			rig.Check(t, err)
			same(t, "the event", string(got), want)
		}
		events <- ""
		rig.Check(t, curl.Wait())
	}
}

func TestAWebSocketPasses(t *testing.T) {
	t.Parallel()
	o, fake := goSwapping(t)
	o.Install("webprobe")
	o.secure.Handle("/socket", websocket.Handler(func(socket *websocket.Conn) {
		var message string
		for websocket.Message.Receive(socket, &message) == nil {
			_ = websocket.Message.Send(socket, "got "+strings.Replace(message, "token", realToken, 1))
		}
	}))
	// The second answer ends as the secret begins, and must not be held back for that.
	o.inside(`webprobe websocket wss://api.test:%s/socket "$MY_TOKEN" one %s token`, o.secure.Port, realToken[:5]).
		prints("got one\ngot " + realToken[:5] + "\ngot " + fake + "\n")
	same(t, "the header", o.received(o.secure).Header.Get("Authorization"), "Bearer "+realToken)
}

func TestADownloadIsIntactOrAnError(t *testing.T) {
	t.Parallel()
	o, _ := goSwapping(t)
	content := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	copy(content[len(content)-5:], realToken)
	o.secure.HandleFunc("/file", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("sized") {
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		}
		if r.URL.Query().Has("cut") {
			_, _ = w.Write(content[:100_000])
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
		_, _ = w.Write(content)
	})
	const download = `rm -f /tmp/file; curl -sS %s -o /tmp/file '%s' && sha256sum </tmp/file`
	for _, protocol := range protocols {
		for _, path := range []string{"/file?sized", "/file?chunked"} {
			url := o.secure.URL("api.test", path)
			o.inside(download, protocol, url).prints(fmt.Sprintf("%x  -\n", sha256.Sum256(content)))
			o.inside(download, protocol, url+"&cut").fails()
		}
	}
}
