package netns

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

type steps = []expr.Any

// installRules steers traffic to the gateway's sockets: wholly, or not at all.
func installRules(loopbackPorts []uint16) error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	table := conn.AddTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: "parcai"})
	chain := func(kind nftables.ChainType, priority *nftables.ChainPriority, rules ...steps) {
		c := conn.AddChain(&nftables.Chain{Table: table, Name: string(kind), Type: kind, Hooknum: nftables.ChainHookOutput, Priority: priority})
		for _, rule := range rules {
			conn.AddRule(&nftables.Rule{Table: table, Chain: c, Exprs: rule})
		}
	}
	accept, drop := steps{&expr.Verdict{Kind: expr.VerdictAccept}}, steps{&expr.Verdict{Kind: expr.VerdictDrop}}
	tcp, udp := protocolIs(unix.IPPROTO_TCP), protocolIs(unix.IPPROTO_UDP)
	inside := []steps{slices.Concat(addressStarts([]byte{127}), accept), slices.Concat(addressStarts(ownAddress.AsSlice()), accept)}

	var first []steps
	if slices.Contains(loopbackPorts, dnsAddress.Port()) {
		first = append(first, slices.Concat(tcp, addressStarts(localhost.AsSlice()), accept))
	}
	first = append(first,
		slices.Concat(udp, portIs(dnsAddress.Port()), sendTo(dnsAddress)),
		slices.Concat(tcp, portIs(dnsAddress.Port()), sendTo(dnsAddress)),
		slices.Concat(tcp, addressStarts(proxyAddress.Addr().AsSlice()), portIs(proxyAddress.Port()), sendTo(movedProxyAddress)))
	chain(nftables.ChainTypeNAT, nftables.ChainPriorityNATDest, slices.Concat(first, inside, []steps{slices.Concat(tcp, sendTo(redirectAddress))})...)
	// A packet that is dropped on its way out fails its send with EPERM, so nothing waits.
	chain(nftables.ChainTypeFilter, nftables.ChainPriorityFilter, append(inside, drop)...)
	return conn.Flush()
}

func protocolIs(number byte) steps {
	return steps{&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1}, &expr.Cmp{Register: 1, Data: []byte{number}}}
}

// addressStarts and portIs look at the destination.
func addressStarts(prefix []byte) steps { return headerHas(expr.PayloadBaseNetworkHeader, 16, prefix) }

func portIs(port uint16) steps {
	return headerHas(expr.PayloadBaseTransportHeader, 2, binary.BigEndian.AppendUint16(nil, port))
}

func headerHas(header expr.PayloadBase, offset uint32, value []byte) steps {
	return steps{&expr.Payload{DestRegister: 1, Base: header, Offset: offset, Len: uint32(len(value))}, &expr.Cmp{Register: 1, Data: value}}
}

func sendTo(target netip.AddrPort) steps {
	return steps{
		&expr.Immediate{Register: 1, Data: target.Addr().AsSlice()},
		&expr.Immediate{Register: 2, Data: binary.BigEndian.AppendUint16(nil, target.Port())},
		&expr.NAT{Type: expr.NATTypeDestNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: 1, RegProtoMin: 2},
	}
}
