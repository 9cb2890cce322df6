package netns

import (
	"encoding/binary"
	"net/netip"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// loopbackIndex is the same in every network namespace.
const loopbackIndex = 1

// RaiseLoopback brings up the namespace's only device.
func RaiseLoopback() error {
	return configure(unix.RTM_NEWLINK, 0, unix.IfInfomsg{Index: loopbackIndex, Flags: unix.IFF_UP, Change: unix.IFF_UP})
}

func addAddress(address netip.Addr) error {
	return configure(unix.RTM_NEWADDR, netlink.Create,
		unix.IfAddrmsg{Family: unix.AF_INET, Prefixlen: 32, Index: loopbackIndex},
		netlink.Attribute{Type: unix.IFA_LOCAL, Data: address.AsSlice()})
}

// addDefaultRoute lets packets get as far as the rules. It leads nowhere but to the
// loopback. A route of the type "local" would also let bind accept any address.
func addDefaultRoute(source netip.Addr) error {
	return configure(unix.RTM_NEWROUTE, netlink.Create,
		unix.RtMsg{Family: unix.AF_INET, Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_BOOT, Scope: unix.RT_SCOPE_LINK, Type: unix.RTN_UNICAST},
		netlink.Attribute{Type: unix.RTA_OIF, Data: binary.NativeEndian.AppendUint32(nil, loopbackIndex)},
		netlink.Attribute{Type: unix.RTA_PREFSRC, Data: source.AsSlice()})
}

func configure(request netlink.HeaderType, flags netlink.HeaderFlags, fixed any, attributes ...netlink.Attribute) error {
	_, err := Ask(unix.NETLINK_ROUTE, netlink.Header{Type: request, Flags: netlink.Request | netlink.Acknowledge | flags}, fixed, attributes...)
	return err
}

// Ask sends the kernel one request, which is a struct and then attributes, and returns the answers.
func Ask(protocol int, header netlink.Header, fixed any, attributes ...netlink.Attribute) ([]netlink.Message, error) {
	head, err := binary.Append(nil, binary.NativeEndian, fixed)
	if err != nil {
		return nil, err
	}
	tail, err := netlink.MarshalAttributes(attributes)
	if err != nil {
		return nil, err
	}
	conn, err := netlink.Dial(protocol, nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Execute(netlink.Message{Header: header, Data: append(head, tail...)})
}
