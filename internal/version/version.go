// Package version identifies this build.
package version

import (
	"runtime/debug"
	"sync"
)

// Header is the gRPC response header that carries the daemon's version.
const Header = "parcai-version"

// release is a variable so that a packager can set it with -ldflags -X.
var release = "0.1.0"

// String returns the release, and the commit when the build recorded one.
var String = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" && len(setting.Value) >= 12 {
				return release + "+" + setting.Value[:12]
			}
		}
	}
	return release
})
