package intercept

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	signedChunks = "STREAMING-" + sigV4 + "-PAYLOAD"
	chunkLabel   = ";chunk-signature="
	trailerLabel = "x-amz-trailer-signature:"
	maxChunk     = 16 << 20
)

func (a *awsRequest) signsChunks() bool {
	return a.payload == signedChunks || a.payload == signedChunks+"-TRAILER"
}

// chunkSigner replaces the signatures in an S3 upload, each of which covers the
// one before. The SDK has no signer for its trailer. No length changes.
type chunkSigner struct {
	request  *awsRequest
	source   *bufio.Reader
	key      []byte
	scope    string
	previous string
	ended    bool // the empty chunk has passed
}

func (a *awsRequest) signChunks(body io.Reader, seed string) io.Reader {
	_, scope, _ := strings.Cut(a.credential, "/")
	c := &chunkSigner{request: a, source: bufio.NewReader(body), key: []byte("AWS4" + a.key.Real), scope: scope, previous: seed}
	for part := range strings.SplitSeq(scope, "/") {
		c.key = keyedHash(c.key, part)
	}
	return &pump{fill: func(out, _ []byte) ([]byte, error) {
		if c.ended {
			return c.trailer(out)
		}
		return c.chunk(out)
	}}
}

func keyedHash(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func (c *chunkSigner) sign(kind string, hashes ...string) string {
	lines := append([]string{sigV4 + "-" + kind, c.request.time.Format(awsTime), c.scope, c.previous}, hashes...)
	c.previous = hex.EncodeToString(keyedHash(c.key, strings.Join(lines, "\n")))
	return c.previous
}

func (c *chunkSigner) chunk(out []byte) ([]byte, error) {
	line, _ := c.source.ReadSlice('\n')
	digits, signature, _ := strings.Cut(string(line), chunkLabel)
	size, err := strconv.ParseUint(digits, 16, 31)
	if err != nil || size > maxChunk || len(signature) != len(c.previous+"\r\n") {
		return out, c.request.refusal("a chunk of its body is malformed, or larger than 16 MiB")
	}
	out = append(out, line...)
	start, rest := len(out), int(size)
	c.ended = size == 0
	if !c.ended {
		rest += len("\r\n")
	}
	out = slices.Grow(out, rest)[:start+rest]
	if _, err := io.ReadFull(c.source, out[start:]); err != nil {
		return nil, unexpected(err)
	}
	copy(out[start-len(signature):], c.sign("PAYLOAD", hexHash(nil), hexHash(out[start:start+int(size)])))
	return out, nil
}

func (c *chunkSigner) trailer(out []byte) ([]byte, error) {
	rest, err := io.ReadAll(io.LimitReader(c.source, maxHeaderBytes))
	if err != nil {
		return out, err
	}
	if fields, signature, ok := bytes.Cut(rest, []byte(trailerLabel)); ok {
		var canonical []byte
		for field := range bytes.FieldsSeq(fields) {
			canonical = append(append(canonical, field...), '\n')
		}
		copy(signature, c.sign("TRAILER", hexHash(canonical)))
	}
	return append(out, rest...), io.EOF
}
