package intercept

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
)

const maxCodings = 3

var decoders = map[string]func(*bufio.Reader) (io.Reader, error){
	"gzip":    gunzip,
	"x-gzip":  gunzip,
	"deflate": inflate,
}

// listItems returns the items of a comma-separated header, in lower case.
func listItems(header http.Header, name string) (items []string) {
	for item := range strings.SplitSeq(strings.Join(header[name], ","), ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, strings.ToLower(item))
		}
	}
	return items
}

// codings returns a body's content codings, in the order they were applied.
func codings(header http.Header) []string {
	return slices.DeleteFunc(listItems(header, "Content-Encoding"), func(c string) bool { return c == "identity" })
}

// limitCodings makes a request accept only what decode can read.
func limitCodings(header http.Header) {
	if _, ok := header["Accept-Encoding"]; !ok {
		return
	}
	accepted := slices.DeleteFunc(listItems(header, "Accept-Encoding"), func(item string) bool {
		name, _, _ := strings.Cut(item, ";")
		return decoders[strings.TrimSpace(name)] == nil
	})
	if len(accepted) == 0 || header.Get("Range") != "" {
		accepted = []string{"identity"}
	}
	header.Set("Accept-Encoding", strings.Join(accepted, ", "))
}

// isGzipFile recognises a .gz download that its server labels as a coding too.
// Unpacked, it would no longer match its name or its checksum.
func isGzipFile(res *http.Response) bool {
	if applied := codings(res.Header); len(applied) != 1 || !strings.HasSuffix(applied[0], "gzip") {
		return false
	}
	switch mediaType(res.Header) {
	case "application/gzip", "application/x-gzip":
		return true
	case "application/x-tar", "application/octet-stream", "binary/octet-stream":
		extension := path.Ext(res.Request.URL.Path)
		return extension == ".gz" || extension == ".tgz"
	}
	return false
}

// isS3Object recognises an object that was stored with its coding, as its checksum covers it. S3 compresses nothing itself.
func isS3Object(res *http.Response) bool {
	return res.Header.Get("X-Amz-Request-Id") != "" && res.Header.Get("Etag") != ""
}

// decode returns the body without its content codings, and makes the header agree.
func decode(res *http.Response) (io.Reader, error) {
	var body io.Reader = res.Body
	applied := codings(res.Header)
	if len(applied) == 0 || isGzipFile(res) || isS3Object(res) {
		return body, nil
	}
	empty := res.ContentLength == 0 || res.Request.Method == http.MethodHead ||
		res.StatusCode == http.StatusNoContent || res.StatusCode == http.StatusNotModified
	readable := len(applied) <= maxCodings && !slices.ContainsFunc(applied, func(c string) bool { return decoders[c] == nil })
	switch {
	case empty && !readable:
		return body, nil
	case empty:
	case !readable:
		return nil, problem.New("the response has the Content-Encoding %q, which was not asked for and cannot be searched for secrets", res.Header.Values("Content-Encoding")).
			Hint("have the server send gzip, deflate or no encoding")
	case res.StatusCode == http.StatusPartialContent:
		return nil, problem.New("the response is a part of a compressed body, which cannot be searched for secrets").
			Hint("ask for the whole of it, without Range")
	default:
		for _, coding := range slices.Backward(applied) {
			body = decoding(body, decoders[coding])
		}
		res.ContentLength = -1
	}
	for _, name := range []string{"Content-Encoding", "Content-Length", "Content-MD5", "Content-Digest", "Repr-Digest", "Digest", "X-Amz-Crc32", "Accept-Ranges"} {
		res.Header.Del(name)
	}
	return body, nil
}

// decoding starts a decoder at the first read, so that the response's header
// need not wait for its body. Whatever follows a compressed stream must be
// another; gzip's own handling of that would hold data back while it looks.
func decoding(source io.Reader, start func(*bufio.Reader) (io.Reader, error)) io.Reader {
	buffered := bufio.NewReaderSize(source, chunkSize)
	var decoder io.Reader
	return &pump{fill: func(out, scratch []byte) (_ []byte, err error) {
		if decoder == nil {
			if _, err := buffered.Peek(1); err != nil {
				return out, err
			}
			if decoder, err = start(buffered); err != nil {
				return out, unexpected(err)
			}
		}
		n, err := decoder.Read(scratch)
		if err == io.EOF { //nolint:errorlint // a Reader returns it bare
			decoder, err = nil, nil
		}
		return append(out, scratch[:n]...), err
	}}
}

func gunzip(source *bufio.Reader) (io.Reader, error) {
	r, err := gzip.NewReader(source)
	if err != nil {
		return nil, err
	}
	r.Multistream(false)
	return r, nil
}

// inflate reads "deflate", which means zlib but which some servers send bare.
func inflate(source *bufio.Reader) (io.Reader, error) {
	head, err := source.Peek(2)
	if err != nil {
		return nil, err
	}
	if head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
		return zlib.NewReader(source)
	}
	return flate.NewReader(source), nil
}

// unexpected is for a read at a place where the stream may not end.
func unexpected(err error) error {
	if err == io.EOF { //nolint:errorlint // a Reader returns it bare
		return io.ErrUnexpectedEOF
	}
	return err
}
