package intercept

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/problem"
)

const (
	maxIssuedKeys = 64
	maxIssuingMB  = 16
)

var keyElement = lazy.Regexp(`<(AccessKeyId|SecretAccessKey|SessionToken)>([^<]{16,})<`)

// mayIssueKeys reports a service that answers with new keys, as AssumeRole, GetSessionToken and
// CreateAccessKey do. Those would be as good as the key that is kept out.
func (a *awsRequest) mayIssueKeys() bool { return a.service == "sts" || a.service == "iam" }

// issuedKeys are the keys that AWS gave this sandbox, which holds fakes of them.
type issuedKeys struct {
	mu      sync.Mutex
	secrets []Secret // three for each key; replaced, never changed
}

// after returns secrets and then the issued ones.
func (k *issuedKeys) after(secrets []Secret) []Secret {
	k.mu.Lock()
	defer k.mu.Unlock()
	return append(slices.Clip(secrets), k.secrets...)
}

// fakeIn stands fakes in for a new key in a response. It may go where its parent may.
func (k *issuedKeys) fakeIn(res *http.Response, parent Secret) error {
	const limit = maxIssuingMB << 20
	body, err := io.ReadAll(io.LimitReader(res.Body, limit+1))
	if err != nil {
		return err
	}
	parts := map[string]Secret{}
	for _, match := range keyElement().FindAllSubmatch(body, -1) {
		parts[string(match[1])] = Secret{Name: parent.Name, Real: string(match[2]), Fake: scrambled(string(match[2]))}
	}
	key, issues := parts["SecretAccessKey"]
	if len(body) > limit || !issues && bytes.Contains(body, []byte(`"SecretAccessKey"`)) {
		return problem.New("the response may hold a new AWS key, and is not XML of at most %d MiB", maxIssuingMB).
			Hint("`parcaictl secrets unmask %s` lets real keys in", parent.Name)
	}
	if issues {
		id, token := parts["AccessKeyId"], parts["SessionToken"]
		key.Hosts, key.AWS = parent.Hosts, &AWSKey{ID: id}
		if token.Real != "" {
			key.AWS.Tokens = []Secret{token}
		}
		fresh := []Secret{key, id, token}
		body = []byte(newMasker(fresh).text(string(body)))
		k.mu.Lock()
		k.secrets = slices.Concat(k.secrets[max(0, len(k.secrets)-len(fresh)*(maxIssuedKeys-1)):], fresh)
		k.mu.Unlock()
	}
	res.Body = readCloser{bytes.NewReader(body), res.Body.Close}
	return nil
}

// scrambled keeps only the length, and the four letters that tell a key id's kind.
func scrambled(value string) string {
	var fake string
	if strings.HasPrefix(value, "ASIA") || strings.HasPrefix(value, "AKIA") {
		fake = value[:4]
	}
	for len(fake) < len(value) {
		fake += rand.Text()
	}
	return fake[:len(value)]
}
