// Command parcaictl runs commands in parcai's sandbox and settles their changes.
package main

import (
	"os"

	"github.com/parcai/parcai/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
