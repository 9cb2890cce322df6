package parallel

import (
	"fmt"
	"log"
	"runtime"
	"runtime/debug"

	"github.com/parcai/parcai/internal/problem"
)

// Contain, when deferred, turns a panic into an error in *err. With nil it only logs.
func Contain(err *error) {
	if cause := recover(); cause != nil {
		if bug := Bug(cause); err != nil {
			*err = bug
		}
	}
}

// Bug logs a recovered panic with its stack, and returns it as an error. Its value
// may hold a secret, so only the type is told, unless it is the runtime's own.
func Bug(cause any) error {
	what := fmt.Sprintf("a panic with %T", cause)
	if fault, ok := cause.(runtime.Error); ok {
		what = fault.Error()
	}
	log.Printf("internal error: %s\n%s", what, debug.Stack())
	return problem.New("internal error: %s", what).Hint("please report this bug in parcai")
}
