package sqlitefile

// Hold has nothing to do on macOS, where a sandbox is granted the side files by name.
type Hold struct{}

// Open returns a Hold.
func Open(string) (*Hold, error) { return &Hold{}, nil }

// Close has nothing to free.
func (*Hold) Close() error { return nil }
