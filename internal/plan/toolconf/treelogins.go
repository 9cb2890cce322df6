package toolconf

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// standIn is a value in a tree that is fit for the copy already.
type standIn string

func textOf(tree map[string]any, key string) string {
	text, _ := tree[key].(string)
	return text
}

func tableOf(tree map[string]any, key string) map[string]any {
	table, _ := tree[key].(map[string]any)
	return table
}

func sortedKeys(tree map[string]any) []string { return slices.Sorted(maps.Keys(tree)) }

// fakeToken stands a fake in for a table's token, if it can.
func (c *Cleaner) fakeToken(table map[string]any, key, registry string) {
	if fake, ok := c.token(registry, textOf(table, key)); ok {
		table[key] = standIn(fake)
	}
}

// yarnLogins takes those at the top, of each scope and of each registry.
func (c *Cleaner) yarnLogins(tree map[string]any) {
	fake := func(table map[string]any, registry string) {
		c.fakeToken(table, "npmAuthToken", registry)
		ident := textOf(table, "npmAuthIdent")
		if user, password, isPlain := strings.Cut(ident, ":"); !isPlain {
			if fake, ok := c.encodedPair(registry, ident); ok {
				table["npmAuthIdent"] = standIn(fake)
			}
		} else if user, password, ok := c.pair(registry, user, password); ok {
			table["npmAuthIdent"] = standIn(user + ":" + password)
		}
	}
	const server, public = "npmRegistryServer", "https://registry.yarnpkg.com"
	fake(tree, cmp.Or(textOf(tree, server), public))
	scopes, registries := tableOf(tree, "npmScopes"), tableOf(tree, "npmRegistries")
	for _, name := range sortedKeys(scopes) {
		fake(tableOf(scopes, name), cmp.Or(textOf(tableOf(scopes, name), server), textOf(tree, server), public))
	}
	for _, address := range sortedKeys(registries) {
		fake(tableOf(registries, address), address)
	}
}

// cargoLogins remembers each registry's index, since its token is in a later file.
func (c *Cleaner) cargoLogins(tree map[string]any) {
	registries := tableOf(tree, "registries")
	for _, name := range sortedKeys(registries) {
		registry, prefix := tableOf(registries, name), "CARGO_REGISTRIES_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if c.cargoIndexes == nil {
			c.cargoIndexes = map[string]string{}
		}
		c.cargoIndexes[name] = cmp.Or(c.Getenv(prefix+"_INDEX"), textOf(registry, "index"), c.cargoIndexes[name])
		c.fakeToken(registry, "token", c.cargoIndexes[name])
		c.token(c.cargoIndexes[name], "${"+prefix+"_TOKEN}")
		keepFileProvider(registry, "credential-provider")
	}
	c.fakeToken(tableOf(tree, "registry"), "token", "https://crates.io")
	keepFileProvider(tableOf(tree, "registry"), "global-credential-providers")
}

// keepFileProvider keeps the one provider that works in a sandbox, without which cargo refuses a private registry.
func keepFileProvider(table map[string]any, key string) {
	const fromFile = "cargo:token"
	if list, _ := table[key].([]any); slices.Contains(list, any(fromFile)) {
		table[key] = []any{standIn(fromFile)}
	} else if textOf(table, key) == fromFile {
		table[key] = standIn(fromFile)
	}
}

// GitHub cleans gh's hosts.yml. The copy has each host's active account alone.
func GitHub(c *Cleaner, text string) ([]byte, error) {
	return c.yaml(text, func(hosts map[string]any) {
		for _, host := range sortedKeys(hosts) {
			const key = "oauth_token"
			login := tableOf(hosts, host)
			if login == nil {
				continue
			}
			if textOf(login, key) == "" && textOf(login, "user") != "" && c.Keyring != nil {
				login[key] = c.Keyring(host)
			}
			c.fakeToken(login, key, "https://"+host)
			delete(login, "users")
			if user, ok := login["user"].(string); ok {
				login["user"], login["users"] = standIn(user), map[string]any{user: map[string]any{key: login[key]}}
			}
		}
	})
}
