// Package deploy holds the service files, as packages ship them.
package deploy

import "embed"

// Files holds the folders systemd, launchd and apparmor.
//
//go:embed systemd launchd apparmor
var Files embed.FS
