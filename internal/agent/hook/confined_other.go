//go:build !linux

package hook

// Confined reports whether this process is in a sandbox of parcai's. Here the
// kernel cannot say whose sandbox it is, so commands are always wrapped.
func Confined() bool { return false }
