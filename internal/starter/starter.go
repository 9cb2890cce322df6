// Package starter has what `init` writes: a project's first file, and the schema of all settings files.
// A test in internal/policy keeps both in step with what is read.
package starter

import (
	_ "embed" // for Schema
	"fmt"
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/jsonedit"
)

// SchemaFile is the name of Schema, wherever it is written.
const SchemaFile = "parcai.schema.json"

// Schema is the JSON Schema of the files, for editors.
//
//go:embed parcai.schema.json
var Schema string

const template = `// parcai's settings for this project. Paths may be relative to this file, or start with ~.
// null sets nothing. "allow", "rw", "env" and "unmask" take effect after "parcaictl trust".
{
  "$schema": %s,

  // Paths outside the project that commands may read.
  "allow": [],
  // Paths whose real files commands may change.
  "rw": [],
  // Paths to hide, such as "private/".
  "deny": [],
  // Variables to pass ("NAME") or set ("NAME=VALUE").
  "env": [],

  "network": {
    // Reach only these hosts and their subdomains, as in ["github.com"]. An empty list cuts the network.
    "allowlist": %s,
    // Never reach these.
    "blocklist": [],
    // Ask about a host that is not listed.
    "ask": %t
  },

  // Commands get fakes for credentials that work elsewhere ("auto", the default), for every secret (true), or none (false).
  "secrets": null,
  // Secrets that stay real, as "parcaictl secrets" names them.
  "unmask": []
}
`

// Template is a project's first file. It sets nothing, unless there is an allowlist.
// That may well lack a host, so others are then asked about.
func Template(schemaURL string, allowlist []string) string {
	list := "null"
	if len(allowlist) > 0 {
		list = jsonedit.Encode(allowlist, "    ", "  ")
	}
	return fmt.Sprintf(template, jsonedit.Encode(schemaURL, "", ""), list, len(allowlist) > 0)
}

// AllowlistFor returns sorted entries for hosts that were reached. It leaves out those that are to be written by hand.
func AllowlistFor(reached []hostrule.Rule) (entries, leftOut []string) {
	fit := map[string]bool{}
	for _, rule := range reached {
		if !rule.IsLoopback() && (rule.Port == 80 || rule.Port == 443) {
			rule.Port = 0
		}
		parsed, err := hostrule.Parse(rule.String())
		fit[rule.String()] = err == nil && parsed == rule && rule.IsPlain()
	}
	for _, entry := range slices.Sorted(maps.Keys(fit)) {
		if fit[entry] {
			entries = append(entries, entry)
		} else {
			leftOut = append(leftOut, entry)
		}
	}
	return entries, leftOut
}
