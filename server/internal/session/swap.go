package session

import (
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/proxy"
)

// swappable is the vault's secrets as the proxy takes them. One that is bound to
// no host is still turned back into its fake in responses.
func swappable(vault *secrets.Vault) []proxy.Secret {
	var list []proxy.Secret
	for _, secret := range vault.Secrets() {
		if secret.Unswappable != "" {
			secret.Hosts = nil
		}
		if len(secret.Real) >= minSearched {
			list = append(list, proxy.Secret{Name: secret.Name, Real: secret.Real, Fake: secret.Fake, Hosts: secret.Hosts, Bodies: secret.Bodies})
		}
	}
	return list
}
