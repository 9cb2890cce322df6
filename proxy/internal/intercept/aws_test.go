package intercept

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/parcai/parcai/internal/testkit/sigv4"
)

var (
	realKey = sigv4.Key{ID: "ASIAREAL000000000000", Secret: "REAL/secret+key00000", Token: "REAL/session+token=="}
	fakeKey = aws.Credentials{AccessKeyID: "ASIAFAKE111111111111", SecretAccessKey: "fake/secret+key11111", SessionToken: "fake/session+token=="}
	signing = Secret{Name: "KEY", Real: realKey.Secret, Fake: fakeKey.SecretAccessKey, Hosts: token.Hosts, Bodies: true, AWS: &AWSKey{
		ID:     Secret{Name: "ID", Real: realKey.ID, Fake: fakeKey.AccessKeyID},
		Tokens: []Secret{{Name: "SESSION", Real: realKey.Token, Fake: fakeKey.SessionToken}},
	}}
)

func withSecrets(secrets ...Secret) func(*Options) {
	return func(o *Options) { o.Secrets = func() []Secret { return secrets } }
}

// verifying answers with the payload of each request that key signed.
func verifying(key sigv4.Key) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		payload, err := key.Verify(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
		}
		_, _ = w.Write(payload)
	}
}

func forService(service string) func(*v4.SignerOptions) {
	return func(o *v4.SignerOptions) { o.DisableURIPathEscaping = service == "s3" }
}

// signed is a request as the SDK signs it. Without a payload's hash, it signs the body's and does not say so.
func signed(key aws.Credentials, service, path, body, payload string) *http.Request {
	req := request("PUT", path, strings.NewReader(body), "X-Amz-Meta-Note", "two  spaces", "Accept-Encoding", "br, gzip")
	if payload != "" {
		req.Header.Set(hashField, payload)
	}
	return must(req, v4.NewSigner().SignHTTP(req.Context(), key, req, cmp.Or(payload, hexHash([]byte(body))), service, "eu-west-1", time.Now(), forService(service)))
}

func TestAWSRequestsAreSignedAgain(t *testing.T) {
	const body, path = "a body with fake/secret+key11111", "/b/a%20b%2Bc//%C3%A9%25?z=1&a=x%20y&flag"
	for _, h2 := range []bool{false, true} {
		r := newRig(t, h2, h2, verifying(realKey), withSecrets(signing))
		for _, c := range []struct{ service, payload string }{
			{"s3", hexHash([]byte(body))}, {"s3", unsigned}, {"s3", "STREAMING-UNSIGNED-PAYLOAD-TRAILER"}, {"lambda", ""},
		} {
			_, got := r.fetch(signed(fakeKey, c.service, path, body, c.payload))
			same(t, fmt.Sprint(c), got, body)
		}
		link, _, err := v4.NewSigner().PresignHTTP(t.Context(), fakeKey, request("PUT", path+"&X-Amz-Expires=60", nil), unsigned, "s3", "eu-west-1", time.Now(), forService("s3"))
		_, got := r.fetch(request("PUT", strings.TrimPrefix(must(link, err), base), strings.NewReader(body)))
		same(t, "presigned", got, body)
		same(t, "the names", r.names(), strings.TrimSpace(strings.Repeat("ID KEY SESSION ", 5)))
	}
}

func TestAWSKeysGoNowhereElse(t *testing.T) {
	var seen atomic.Value
	away := signing
	away.Hosts = elsewhere.Hosts
	echo := func(_ http.ResponseWriter, r *http.Request) { seen.Store(fmt.Sprint(r.Header, r.URL)) }

	r := newRig(t, false, false, echo, withSecrets(signing))
	r.fetch(request("GET", "/?key="+fakeKey.SecretAccessKey, nil, "Authorization", "Bearer "+fakeKey.SecretAccessKey, tokenField, fakeKey.SessionToken))
	mentions(t, fmt.Sprint(seen.Load()), fakeKey.SecretAccessKey, fakeKey.SessionToken)

	r = newRig(t, false, false, echo, withSecrets(away))
	r.fetch(signed(fakeKey, "s3", "/", "", unsigned))
	mentions(t, fmt.Sprint(seen.Load()), fakeKey.AccessKeyID)
}

func TestAWSRefusals(t *testing.T) {
	r := newRig(t, true, true, func(http.ResponseWriter, *http.Request) { t.Error("a request went out") }, withSecrets(signing))
	wrong := fakeKey
	wrong.SecretAccessKey = "another"
	large := signed(fakeKey, "lambda", "/", "x", "")
	never, done := io.Pipe()
	defer done.Close()
	large.Body, large.ContentLength = never, maxHashedMB<<20+1
	asymmetric := signed(fakeKey, "s3", "/", "", unsigned)
	asymmetric.Header.Set("Authorization", strings.Replace(asymmetric.Header.Get("Authorization"), "HMAC", "ECDSA-P256", 1))
	for want, req := range map[string]*http.Request{
		"is not right for the KEY": signed(wrong, "s3", "/", "", unsigned),
		"signed events":            signed(fakeKey, "transcribe", "/", "x", "STREAMING-AWS4-HMAC-SHA256-EVENTS"),
		"larger than 64 MiB":       large,
		"secrets unmask KEY":       asymmetric,
	} {
		res, text := r.fetch(req)
		same(t, want, res.StatusCode, http.StatusForbidden)
		mentions(t, text, want)
	}
}

func TestAWSChunksAreSignedAgain(t *testing.T) {
	r := newRig(t, false, false, verifying(realKey), withSecrets(signing))
	stale := strings.Repeat("0", 64) + "\r\n"
	chunks := "5" + chunkLabel + stale + "hello\r\n" + "10000" + chunkLabel + stale + strings.Repeat("a", 1<<16) + "\r\n0" + chunkLabel + stale
	for payload, end := range map[string]string{signedChunks: "\r\n", signedChunks + "-TRAILER": "x-amz-checksum-crc32c:sOO8/Q==\r\n" + trailerLabel + stale + "\r\n"} {
		_, got := r.fetch(signed(fakeKey, "s3", "/b/k", chunks+end, payload))
		same(t, payload, got, "hello"+strings.Repeat("a", 1<<16))
	}
	_, got := r.fetch(signed(fakeKey, "s3", "/b/k", "7fffffff"+chunkLabel+stale, signedChunks))
	mentions(t, got, "larger than 16 MiB")
}

func TestAnEchoedSignatureIsTheClientsOwn(t *testing.T) {
	r := newRig(t, false, false, func(w http.ResponseWriter, r *http.Request) { put(w, claimOf(r).signature) }, withSecrets(signing))
	req := signed(fakeKey, "s3", "/", "", unsigned)
	_, got := r.fetch(req)
	same(t, "the echo", got, claimOf(req).signature)
}

func TestAKeyThatAWSIssuesIsFakedAndSigns(t *testing.T) {
	role := sigv4.Key{ID: "ASIAREALROLE00000000", Secret: "REAL/role+secret0000", Token: "REAL/role+token00000=="}
	r := newRig(t, false, false, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/xml":
			put(w, "<Credentials><AccessKeyId>"+role.ID+"</AccessKeyId><SecretAccessKey>"+role.Secret+"</SecretAccessKey><SessionToken>"+role.Token+"</SessionToken></Credentials>")
		case "/json":
			put(w, `{"SecretAccessKey": "`+role.Secret+`"}`)
		default:
			verifying(role)(w, r)
		}
	}, withSecrets(signing))
	_, answer := r.fetch(signed(fakeKey, "sts", "/json", "Action=AssumeRole", ""))
	mentions(t, answer, "may hold a new AWS key")

	_, answer = r.fetch(signed(fakeKey, "sts", "/xml", "Action=AssumeRole", ""))
	mentions(t, answer, "<AccessKeyId>ASIA")
	parts := regexp.MustCompile(`>(\w+)<`).FindAllStringSubmatch(answer, -1)
	_, got := r.fetch(signed(aws.Credentials{AccessKeyID: parts[0][1], SecretAccessKey: parts[1][1], SessionToken: parts[2][1]}, "s3", "/b/k", "as the role", unsigned))
	same(t, "the upload", got, "as the role")
}

func TestAnS3ObjectKeepsItsCoding(t *testing.T) {
	r := newRig(t, false, false, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Encoding"], w.Header()["Etag"], w.Header()["X-Amz-Request-Id"] = []string{"br"}, []string{`"1"`}, []string{"2"}
		put(w, "as stored")
	})
	res, got := r.fetch(request("GET", "/b/app.js", nil))
	same(t, "the object", res.Header.Get("Content-Encoding")+" "+got, "br as stored")
}
