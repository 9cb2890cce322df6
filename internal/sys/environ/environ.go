// Package environ reads a list of NAME=VALUE, in which the last entry for a name counts.
package environ

import (
	"slices"
	"strings"
)

// Lookup is os.LookupEnv for a list.
func Lookup(list []string, name string) (string, bool) {
	for _, entry := range slices.Backward(list) {
		if rest, found := strings.CutPrefix(entry, name); found && strings.HasPrefix(rest, "=") {
			return rest[1:], true
		}
	}
	return "", false
}

// Get is os.Getenv for a list.
func Get(list []string, name string) string {
	value, _ := Lookup(list, name)
	return value
}
