package holder

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/netns"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/plan"
)

func sharesNetwork(p plan.Plan) bool { return !p.NoNetwork && p.Gateway == nil }

func sendGateway(g plan.Gateway) (gaps []string, err error) {
	// The supervisor needs the original.
	control, err := unix.Dup(protocol.ControlFD)
	if err != nil {
		return nil, err
	}
	conn, err := wire.Adopt(control)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	gaps, err = netns.OpenGateway(g, func(socket protocol.Socket, fd int) error {
		return conn.Send(protocol.Greeting{Socket: socket}, fd)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot set up the filtered network: %w", err)
	}
	return gaps, nil
}
