package ports

import (
	"encoding/binary"
	"net/netip"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/netns"
)

// socketID is struct inet_diag_sockid.
type socketID struct {
	Port    [2]byte
	_       [2]byte
	Address [16]byte
	_       [28]byte
}

// query is struct inet_diag_req_v2.
type query struct {
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	_                socketID
}

// answer is the start of struct inet_diag_msg.
type answer struct {
	Family uint8
	_      [3]byte
	ID     socketID
}

// List returns the TCP addresses that are listened on in this network namespace.
// Reading /proc/net/tcp instead would walk all of the machine's connections.
func List() (addresses []netip.AddrPort, err error) {
	dump := netlink.Header{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: netlink.Request | netlink.Dump}
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		messages, err := netns.Ask(unix.NETLINK_SOCK_DIAG, dump, query{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << unix.BPF_TCP_LISTEN})
		if err != nil {
			return nil, err
		}
		for _, message := range messages {
			var a answer
			if _, err := binary.Decode(message.Data, binary.NativeEndian, &a); err != nil {
				return nil, err
			}
			address := netip.AddrFrom16(a.ID.Address)
			if a.Family == unix.AF_INET {
				address = netip.AddrFrom4([4]byte(a.ID.Address[:4]))
			}
			addresses = append(addresses, netip.AddrPortFrom(address, binary.BigEndian.Uint16(a.ID.Port[:])))
		}
	}
	return addresses, nil
}
