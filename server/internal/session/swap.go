package session

import (
	"slices"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/proxy"
)

// swappable is the vault's secrets as the proxy takes them. One that is bound to
// no host is still turned back into its fake in responses.
func swappable(vault *secrets.Vault) []proxy.Secret {
	all := slices.Concat(vault.Secrets(), vault.Retired())
	list := make([]proxy.Secret, 0, len(all))
	for _, secret := range all {
		if len(secret.Real) < minSearched {
			continue
		}
		one := valuesOf(secret)
		one.Bodies, one.Weak, one.Places, one.Fetch = secret.Bodies, secret.Weak, proxy.Places(secret.Places), plan.Deferred(secret.Real)
		if secret.AWS.Role == secrets.AWSSecretKey {
			one.AWS = awsKey(secret.AWS.KeyID, all)
		}
		// The other parts of an AWS credential go only into a request that its key signs.
		if secret.Unswappable == "" && (secret.AWS.Role == 0 || one.AWS != nil) {
			one.Hosts = secret.Hosts
		}
		list = append(list, one)
	}
	return list
}

func valuesOf(secret secrets.Secret) proxy.Secret {
	return proxy.Secret{Name: secret.Name, Real: secret.Real, Fake: secret.Fake}
}

// awsKey gathers the parts that go with a key id, as commands see it.
func awsKey(id string, all []secrets.Secret) *proxy.AWSKey {
	key := &proxy.AWSKey{ID: proxy.Secret{Real: id, Fake: id}}
	for _, part := range all {
		switch part.AWS {
		case secrets.AWS{Role: secrets.AWSKeyID, KeyID: id}:
			key.ID = valuesOf(part)
		case secrets.AWS{Role: secrets.AWSSessionToken, KeyID: id}:
			key.Tokens = append(key.Tokens, valuesOf(part))
		}
	}
	return key
}
