package rig

import (
	"cmp"
	"os"
)

const backendVariable = "PARCAI_TEST_BACKEND"

// Backend names the backend that the suite runs on. Scripts have it as $BACKEND.
func Backend() string { return cmp.Or(os.Getenv(backendVariable), "namespaces") }

// Bubblewrap reports whether that is bubblewrap. Scripts have it as [bubblewrap].
func Bubblewrap() bool { return Backend() == "bubblewrap" }
