// Package sigv4 checks AWS signatures as a service does. It shares no code with
// the SDK or the proxy, so that it can judge both.
package sigv4

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Key is a credential. Token is "" for one that lasts.
type Key struct{ ID, Secret, Token string }

// Verify reads a request, and returns its payload if the key signed all of it.
func (k Key) Verify(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	field := func(name string) string {
		_, inHeader, _ := strings.Cut(r.Header.Get("Authorization"), name+"=")
		inHeader, _, _ = strings.Cut(inHeader, ",")
		return cmp.Or(inHeader, r.Header.Get("X-Amz-"+name), query.Get("X-Amz-"+name))
	}
	id, scope, _ := strings.Cut(field("Credential"), "/")
	if id != k.ID || field("Security-Token") != k.Token {
		return nil, errors.New("InvalidClientTokenId")
	}
	isS3, claimed := strings.Contains(scope, "/s3/"), field("Signature")
	payload := cmp.Or(r.Header.Get("X-Amz-Content-Sha256"), hash(body))
	if isS3 && query.Has("X-Amz-Signature") {
		payload = "UNSIGNED-PAYLOAD"
	}
	if !strings.Contains(payload, "PAYLOAD") && payload != hash(body) {
		return nil, errors.New("XAmzContentSHA256Mismatch")
	}
	path := r.URL.Path
	if !isS3 {
		path = r.URL.EscapedPath()
	}
	query.Del("X-Amz-Signature")
	canonical := strings.Join([]string{
		r.Method, strings.ReplaceAll(escape(path), "%2F", "/"), canonicalQuery(query),
		canonicalHeaders(r, field("SignedHeaders")), field("SignedHeaders"), payload,
	}, "\n")
	sign := func(kind string, lines ...string) string {
		key := []byte("AWS4" + k.Secret)
		text := strings.Join(append([]string{"AWS4-HMAC-SHA256" + kind, field("Date"), scope}, lines...), "\n")
		for _, part := range append(strings.Split(scope, "/"), text) {
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(part))
			key = mac.Sum(nil)
		}
		return fmt.Sprintf("%x", key)
	}
	if sign("", hash([]byte(canonical))) != claimed {
		return nil, fmt.Errorf("SignatureDoesNotMatch: %s for\n%s", claimed, canonical)
	}
	if strings.HasPrefix(payload, "STREAMING-AWS4-") {
		return verifyChunks(body, claimed, sign)
	}
	return body, nil
}

func verifyChunks(body []byte, previous string, sign func(kind string, lines ...string) string) (payload []byte, err error) {
	for size := int64(1); size > 0; {
		line, rest, _ := bytes.Cut(body, []byte("\r\n"))
		digits, claimed, _ := strings.Cut(string(line), ";chunk-signature=")
		size, err = strconv.ParseInt(digits, 16, 32)
		if err != nil || size > int64(len(rest)) || claimed != sign("-PAYLOAD", previous, hash(nil), hash(rest[:size])) {
			return nil, errors.New("SignatureDoesNotMatch: in a chunk")
		}
		payload, body, previous = append(payload, rest[:size]...), bytes.TrimPrefix(rest[size:], []byte("\r\n")), claimed
	}
	trailer, claimed, signed := strings.Cut(strings.TrimSpace(string(body)), "\r\nx-amz-trailer-signature:")
	if signed && claimed != sign("-TRAILER", previous, hash([]byte(trailer+"\n"))) {
		return nil, errors.New("SignatureDoesNotMatch: in the trailer")
	}
	return payload, nil
}

func hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func canonicalQuery(query url.Values) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(query)) {
		for _, value := range slices.Sorted(slices.Values(query[name])) {
			pairs = append(pairs, escape(name)+"="+escape(value))
		}
	}
	return strings.Join(pairs, "&")
}

func canonicalHeaders(r *http.Request, names string) string {
	var lines strings.Builder
	for name := range strings.SplitSeq(names, ";") {
		value := strings.Join(strings.Fields(strings.Join(r.Header.Values(name), ",")), " ")
		if name == "host" {
			value = r.Host
		}
		lines.WriteString(name + ":" + value + "\n")
	}
	return lines.String()
}
