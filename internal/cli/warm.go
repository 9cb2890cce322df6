package cli

import (
	"google.golang.org/protobuf/proto"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// warmProtobuf has protobuf build its tables for the messages of every command, which takes a tenth of a short
// one's time. It runs beside the parsing of flags and the connection to the daemon.
func warmProtobuf() {
	start := &parcaiv1.ExecStart{Target: &parcaiv1.Target{}, Flags: &parcaiv1.Flags{}}
	for _, message := range []proto.Message{
		&parcaiv1.ExecRequest{Message: &parcaiv1.ExecRequest_Start{Start: start}},
		&parcaiv1.StdinEnd{}, &parcaiv1.ExecResponse{}, &parcaiv1.Started{}, &parcaiv1.Exit{},
	} {
		proto.Size(message)
	}
}
