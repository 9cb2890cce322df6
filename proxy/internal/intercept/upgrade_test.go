package intercept

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/net/websocket"
	"pgregory.net/rapid"
)

func frame(first byte, payload string) string {
	return string(appendFrameHeader(nil, first, uint64(len(payload)))) + payload
}

func maskedFrames(wire io.Reader) io.Reader {
	f := &frameMasker{source: bufio.NewReader(wire), message: stream{replacer: newMasker([]Secret{token}).replacer}}
	return &pump{fill: f.fill}
}

func TestWebSocket(t *testing.T) {
	left := make(chan struct{})
	r := newRig(t, false, true, websocket.Handler(func(ws *websocket.Conn) {
		defer close(left)
		same(t, "key", ws.Request().Header.Get("X-Key"), token.Real)
		same(t, "extensions", ws.Request().Header.Get(extensionsHeader), "")
		var text string
		for websocket.Message.Receive(ws, &text) == nil {
			_ = websocket.Message.Send(ws, text+token.Real+"tok_")
		}
	}).ServeHTTP)
	config := must(websocket.NewConfig("wss://"+host+"/", base))
	config.Header = http.Header{"X-Key": {token.Fake}, extensionsHeader: {"permessage-deflate"}}
	conn := r.dialTLS()
	ws := must(websocket.NewClient(config, conn))
	for _, size := range []int{1, 200, chunkSize - 9, 200_000} {
		sent, got := strings.Repeat("x", size), ""
		same(t, "send", websocket.Message.Send(ws, sent), nil)
		same(t, "receive", websocket.Message.Receive(ws, &got), nil)
		same(t, "message", got, sent+token.Fake+"tok_")
	}
	conn.Close()
	await(t, "the server's end", left)
}

func TestOtherUpgrade(t *testing.T) {
	r := newRig(t, false, true, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		put(conn, "HTTP/1.1 101 "+token.Real+"\r\nConnection: Upgrade\r\nUpgrade: tcp\r\nX-Key: "+token.Real+"\r\n\r\n<")
		put(conn, string(must(io.ReadAll(conn)))+token.Real)
	})
	conn := r.dialTLS()
	put(conn, "GET / HTTP/1.1\r\nHost: "+host+"\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
	from := bufio.NewReader(conn)
	mentions(t, must(from.ReadString('<')), "101 "+token.Fake, "X-Key: "+token.Fake)
	put(conn, "input ")
	same(t, "half-close", conn.CloseWrite(), nil)
	same(t, "output", string(must(io.ReadAll(from))), "input "+token.Fake)
}

func TestPingPassesAHeldTail(t *testing.T) {
	wire, server := io.Pipe()
	defer server.Close()
	client := maskedFrames(wire)
	go put(server, frame(0x01, "a "+token.Real[:6])+frame(0x89, token.Real))
	expect(t, client, frame(0x01, "a ")+frame(0x89, token.Fake))
	go put(server, frame(0x80, token.Real[6:]))
	expect(t, client, frame(0x80, token.Fake))
}

func TestUnreadableFramesEndTheConnection(t *testing.T) {
	for _, wire := range []string{frame(0xc1, "deflated"), "\x81\x81mask!", "\x89\x7e\x00\x80", "\x82\x7f\xff\x00\x00\x00\x00\x00\x00\x00", "\x81\x20" + token.Real[:12]} {
		got, err := io.ReadAll(maskedFrames(strings.NewReader(wire)))
		if err == nil || len(got) > 2 {
			t.Errorf("%q: read %q, %v", wire, got, err)
		}
	}
}

func TestAnyFragmentationKeepsTheMessage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SampledFrom([]string{token.Real, token.Real[:9], "x", strings.Repeat("y", chunkSize-5)})
		text := strings.Join(rapid.SliceOfN(parts, 0, 4).Draw(t, "text"), "")
		wire, first, rest := "", byte(0x02), text
		for range rapid.IntRange(0, 4).Draw(t, "cuts") {
			n := rapid.IntRange(0, len(rest)).Draw(t, "size")
			wire, first, rest = wire+frame(first, rest[:n]), 0, rest[n:]
		}
		wire += frame(first|finalBit, rest)

		from := maskedFrames(iotest.HalfReader(strings.NewReader(wire + wire)))
		for range 2 {
			got := ""
			for opcode, final := byte(0x02), false; !final; opcode = 0 {
				first, length, err := readFrameHeader(from)
				if err != nil || first&^finalBit != opcode {
					t.Fatalf("frame %#x, %v", first, err)
				}
				got += string(must(io.ReadAll(io.LimitReader(from, int64(length)))))
				final = first&finalBit != 0
			}
			if got != strings.ReplaceAll(text, token.Real, token.Fake) {
				t.Fatalf("got %.200q", got)
			}
		}
	})
}
