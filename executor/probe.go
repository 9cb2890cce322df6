package executor

import "errors"

// Probe launches and closes a minimal sandbox on "namespaces" or "bubblewrap".
func Probe(backend, scratch string) error { return errors.ErrUnsupported }

// Refused reports whether err says that the host refuses a backend's mechanism.
func Refused(err error) bool { return errors.Is(err, errors.ErrUnsupported) }
