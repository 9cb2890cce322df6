// Package cmdexe finds the commands in a script.
package cmdexe

import (
	"errors"

	"github.com/parcai/parcai/internal/risk/script"
)

// Walk is a script.Walker.
func Walk(string, script.Scope, func(script.Call)) error {
	return errors.New("this dialect is not read yet")
}
