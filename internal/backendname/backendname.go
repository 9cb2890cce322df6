// Package backendname has the backends' names. It imports nothing, so that parcaictl can link it.
package backendname

// The backends, and Auto for the first that works on the host.
const (
	Auto        = "auto"
	Namespaces  = "namespaces"
	Bubblewrap  = "bubblewrap"
	SandboxExec = "sandbox-exec"
)

// Choices is what files and flags accept.
var Choices = []string{Auto, Namespaces, Bubblewrap, SandboxExec}
