package intercept

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/problem"
)

const (
	sigV4       = "AWS4-HMAC-SHA256"
	awsTime     = "20060102T150405Z"
	tokenField  = "X-Amz-Security-Token" //nolint:gosec // It is a header's name.
	hashField   = "X-Amz-Content-Sha256"
	unsigned    = "UNSIGNED-PAYLOAD"
	maxHashedMB = 64
)

var awsAuthorization = lazy.Regexp(`^(AWS4-\S+) +Credential=([^\s,]+), *SignedHeaders=([^\s,]+), *Signature=(\w+)$`)

// awsClaim is what a request says of its signature, in its header or, if presigned, its query.
type awsClaim struct {
	algorithm, credential, headers, signature string
	presigned                                 bool
}

func claimOf(r *http.Request) awsClaim {
	if header := r.Header.Get("Authorization"); strings.HasPrefix(header, "AWS4-") {
		if parts := awsAuthorization().FindStringSubmatch(header); parts != nil {
			return awsClaim{parts[1], parts[2], parts[3], parts[4], false}
		}
	}
	if !strings.Contains(r.URL.RawQuery, "X-Amz-Credential=") {
		return awsClaim{}
	}
	query := r.URL.Query()
	return awsClaim{query.Get("X-Amz-Algorithm"), query.Get("X-Amz-Credential"), query.Get("X-Amz-SignedHeaders"), query.Get("X-Amz-Signature"), true}
}

// awsRequest is a request that a client signed with a fake key.
type awsRequest struct {
	awsClaim
	key                      Secret
	region, service, payload string
	time                     time.Time
	// escapedOnce says that the path was signed as it was sent, as S3 wants.
	escapedOnce bool
}

// readAWS returns nil unless r names a fake key that is bound to its target.
func readAWS(r *http.Request, secrets []Secret, to target) (*awsRequest, error) {
	claim := claimOf(r)
	if claim.credential == "" {
		return nil, nil
	}
	scope := strings.Split(claim.credential, "/")
	keys := slices.DeleteFunc(slices.Clone(secrets), func(s Secret) bool {
		return s.AWS == nil || s.AWS.ID.Fake != scope[0] || !s.boundTo(to.host, to.port)
	})
	if len(keys) == 0 {
		return nil, nil
	}
	a := &awsRequest{awsClaim: claim, key: keys[0]}
	var err error
	a.time, err = time.Parse(awsTime, a.field(r, "X-Amz-Date"))
	if err != nil || claim.algorithm != sigV4 || len(scope) != 5 {
		return nil, a.refusal("it is not signed with " + sigV4 + " and an X-Amz-Date")
	}
	a.region, a.service = scope[2], scope[3]
	if err := a.hashPayload(r); err != nil {
		return nil, err
	}
	// One id may have several secret keys, from several files.
	for _, a.key = range keys {
		for _, a.escapedOnce = range []bool{a.isS3(), !a.isS3()} {
			made := claimOf(a.sign(r, a.key.AWS.ID.Fake, a.key.Fake))
			// The signer cannot cover some lists of headers, such as one with an empty body's length.
			if made.signature == a.signature || made.headers != a.headers {
				return a, nil
			}
		}
	}
	return nil, problem.New("the request's AWS signature is not right for the %s that the sandbox holds", a.key.Name).
		Hint("sign with that key, and change nothing after signing")
}

func (a *awsRequest) refusal(why string) error {
	return problem.New("this AWS request cannot be signed with the real key: %s", why).
		Hint("`parcaictl secrets unmask %s` lets the real key in", a.key.Name)
}

func (a *awsRequest) isS3() bool {
	return strings.HasPrefix(a.service, "s3") && a.service != "s3tables"
}

func (a *awsRequest) field(r *http.Request, name string) string {
	if a.presigned {
		return r.URL.Query().Get(name)
	}
	return r.Header.Get(name)
}

// hashPayload reads the body only if the request does not say what was signed for it.
func (a *awsRequest) hashPayload(r *http.Request) error {
	const limit = maxHashedMB << 20
	a.payload = r.Header.Get(hashField)
	if a.presigned && a.isS3() {
		a.payload = cmp.Or(a.field(r, hashField), unsigned)
	}
	if strings.HasPrefix(a.payload, "STREAMING-AWS4-") && !a.signsChunks() {
		return a.refusal("its body is a stream of signed events")
	}
	if a.payload != "" {
		return nil
	}
	var body []byte
	var err error
	if r.ContentLength <= limit {
		body, err = io.ReadAll(io.LimitReader(r.Body, limit+1))
	}
	if r.ContentLength > limit || len(body) > limit {
		return a.refusal("its body is larger than 64 MiB, and has no " + hashField)
	}
	r.Body, a.payload = io.NopCloser(bytes.NewReader(body)), hexHash(body)
	return err
}

func hexHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// sign returns the signed parts of r, with a signature by this key.
func (a *awsRequest) sign(r *http.Request, id, secret string) *http.Request {
	address := &url.URL{Scheme: "https", Host: r.Host, Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery}
	signed := &http.Request{Method: r.Method, Host: r.Host, URL: address, Header: http.Header{}}
	for name := range strings.SplitSeq(a.headers, ";") {
		switch values := r.Header.Values(name); {
		case name == "content-length":
			signed.ContentLength = r.ContentLength
		case len(values) > 0 && name != "x-amz-date":
			signed.Header[name] = values // In lower case, the signer skips none of them.
		}
	}
	// A new signer each time, since one keeps a derived key by its id alone. It fails on no input.
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping, o.DisableHeaderHoisting = a.escapedOnce, true })
	key := aws.Credentials{AccessKeyID: id, SecretAccessKey: secret}
	if !a.presigned {
		_ = signer.SignHTTP(context.Background(), key, signed, a.payload, a.service, a.region, a.time)
		return signed
	}
	query := address.Query()
	query.Del("X-Amz-Signature")
	address.RawQuery = query.Encode()
	link, _, _ := signer.PresignHTTP(context.Background(), key, signed, a.payload, a.service, a.region, a.time)
	_, address.RawQuery, _ = strings.Cut(link, "?")
	return signed
}

// signAgain puts the real session token into a rewritten request, and signs it with the real key.
func (a *awsRequest) signAgain(out *http.Request, u *unmasker) {
	for _, token := range a.key.AWS.Tokens {
		if a.field(out, tokenField) != token.Fake {
			continue
		}
		u.note(token.Name)
		if !a.presigned {
			out.Header.Set(tokenField, token.Real)
			continue
		}
		query := out.URL.Query()
		query.Set(tokenField, token.Real)
		out.URL.RawQuery = query.Encode()
	}
	if id := a.key.AWS.ID; id.Real != id.Fake {
		u.note(id.Name)
	}
	u.note(a.key.Name)
	// The signer writes the host and the query in the one way that it signs them.
	signed := a.sign(out, a.key.AWS.ID.Real, a.key.Real)
	out.Host, out.URL.RawQuery = signed.Host, signed.URL.RawQuery
	if !a.presigned {
		out.Header.Set("Authorization", signed.Header.Get("Authorization"))
	}
	// An error's echo of the signature would be a presigned URL that works anywhere.
	signature := claimOf(signed).signature
	u.echoes = append(u.echoes, masks(signature, a.signature)...)
	if a.signsChunks() && out.Body != nil {
		out.Body = readCloser{a.signChunks(out.Body, signature), out.Body.Close}
	}
}
