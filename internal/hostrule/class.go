package hostrule

import (
	"net/netip"
	"strings"
)

// Class says, in words, what an address leads to.
type Class string

// Every class but Ordinary leads to this machine or to what trusts it.
const (
	Ordinary    Class = "ordinary"
	Loopback    Class = "loopback"
	LinkLocal   Class = "link-local"
	Metadata    Class = "cloud metadata"
	Unspecified Class = "unspecified"
	Multicast   Class = "multicast"
)

// classes is searched in order: some metadata addresses are link-local too.
var classes = []struct {
	prefix netip.Prefix
	class  Class
}{
	{netip.MustParsePrefix("169.254.169.254/32"), Metadata}, // most clouds
	{netip.MustParsePrefix("169.254.170.0/24"), Metadata},   // AWS containers
	{netip.MustParsePrefix("fd00:ec2::/32"), Metadata},      // AWS
	{netip.MustParsePrefix("fd20:ce::254/128"), Metadata},   // Google
	{netip.MustParsePrefix("168.63.129.16/32"), Metadata},   // Azure
	{netip.MustParsePrefix("100.100.100.200/32"), Metadata}, // Alibaba
	{netip.MustParsePrefix("192.0.0.192/32"), Metadata},     // Oracle
	{netip.MustParsePrefix("127.0.0.0/8"), Loopback},
	{netip.MustParsePrefix("::1/128"), Loopback},
	{netip.MustParsePrefix("169.254.0.0/16"), LinkLocal},
	{netip.MustParsePrefix("fe80::/10"), LinkLocal},
	{netip.MustParsePrefix("0.0.0.0/8"), Unspecified},
	{netip.MustParsePrefix("::/128"), Unspecified},
	{netip.MustParsePrefix("224.0.0.0/4"), Multicast},
	{netip.MustParsePrefix("255.255.255.255/32"), Multicast},
	{netip.MustParsePrefix("ff00::/8"), Multicast},
}

// Classify returns an address's class. An IPv6 address that carries an IPv4
// one has the class of that one, so that a NAT64 network stays usable.
func Classify(addr netip.Addr) Class {
	if !addr.IsValid() {
		return Unspecified
	}
	addr = Innermost(addr)
	for _, entry := range classes {
		if entry.prefix.Contains(addr) {
			return entry.class
		}
	}
	return Ordinary
}

// carriers are the IPv6 ranges that hold an IPv4 address.
var carriers = []struct {
	prefix netip.Prefix
	offset int
	invert byte
}{
	{netip.MustParsePrefix("::ffff:0:0/96"), 12, 0},   // mapped
	{netip.MustParsePrefix("::ffff:0:0:0/96"), 12, 0}, // translated
	{netip.MustParsePrefix("::/96"), 12, 0},           // compatible
	{netip.MustParsePrefix("64:ff9b::/96"), 12, 0},    // NAT64
	{netip.MustParsePrefix("64:ff9b:1::/48"), 12, 0},  // NAT64 for local use
	{netip.MustParsePrefix("2002::/16"), 2, 0},        // 6to4
	{netip.MustParsePrefix("2001::/32"), 12, 0xff},    // Teredo
}

// Innermost returns the IPv4 address that addr carries, or else addr without its zone.
func Innermost(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("")
	if addr.IsLoopback() || addr.IsUnspecified() {
		return addr.Unmap()
	}
	for _, carrier := range carriers {
		if carrier.prefix.Contains(addr) {
			outer := addr.As16()
			var inner [4]byte
			for i := range inner {
				inner[i] = outer[carrier.offset+i] ^ carrier.invert
			}
			return netip.AddrFrom4(inner)
		}
	}
	return addr
}

// IsLocalName reports whether a normalised name means the loopback, whatever DNS may say.
func IsLocalName(host string) bool {
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// IsGuarded reports a host that a filtered sandbox reaches only if an allowlist
// names it: this machine, or a link-local or metadata address.
func IsGuarded(host string) bool {
	addr, err := netip.ParseAddr(host)
	return IsLocalName(host) || err == nil && Classify(addr) != Ordinary
}
