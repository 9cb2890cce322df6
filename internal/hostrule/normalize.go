// Package hostrule spells hosts one way, matches them against entries such as
// "*.example.com:443", and tells which addresses are too close to home.
package hostrule

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxName  = 253
	maxLabel = 63
	// maxSpelling leaves room for a name of maxName bytes written in any script.
	maxSpelling = 4 * 256
)

// lookup is the mapping that browsers use, which lets "_" and "r3---sn" through.
var lookup = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))

// Normalize returns the one spelling of a host: a lower-case ASCII name
// without a trailing dot, or an address as netip prints it.
func Normalize(host string) (string, error) {
	normal, err := normalize(host)
	if err != nil {
		return "", fmt.Errorf("%.80q is not a host: %w", host, err)
	}
	return normal, nil
}

// normalize's errors quote nothing, as the text may be part of a password.
func normalize(host string) (string, error) {
	switch {
	case host == "":
		return "", errors.New("it has no name")
	case len(host) > maxSpelling:
		return "", errLongName
	case strings.ContainsAny(host, ":[]"):
		return normalizeIPv6(host)
	}
	name, err := lookup.ToASCII(host)
	if err != nil || !utf8.ValidString(host) {
		return "", errors.New("it is not a valid international name")
	}
	name = strings.TrimSuffix(name, ".")
	if err := checkName(name); err != nil {
		return "", err
	}
	if isNumber(name[strings.LastIndexByte(name, '.')+1:]) {
		return normalizeIPv4(name)
	}
	return name, nil
}

var errLongName = fmt.Errorf("it is longer than %d characters", maxName)

func checkName(name string) error {
	if len(name) > maxName {
		return errLongName
	}
	for label := range strings.SplitSeq(name, ".") {
		switch {
		case label == "":
			return errors.New("it has a dot with no name before it")
		case len(label) > maxLabel:
			return fmt.Errorf("a part of it is longer than %d characters", maxLabel)
		case strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "":
			return errors.New("a name holds only letters, digits, dots, hyphens and underscores")
		}
	}
	return nil
}

func normalizeIPv6(host string) (string, error) {
	if host[0] == '[' && host[len(host)-1] == ']' {
		host = host[1 : len(host)-1]
	}
	addr, err := netip.ParseAddr(host)
	switch {
	case err != nil || addr.Is4():
		return "", errors.New("it is neither a name nor an IPv6 address")
	case addr.Zone() != "":
		return "", errors.New("an address cannot have a zone")
	}
	return addr.Unmap().String(), nil
}

func isNumber(label string) bool {
	if digits, ok := strings.CutPrefix(label, "0x"); ok {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return strings.Trim(label, "0123456789") == ""
}

// normalizeIPv4 reads what inet_aton does: up to four numbers in decimal,
// octal or hex, of which the last fills the remaining bytes.
func normalizeIPv4(name string) (string, error) {
	invalid := errors.New("it ends in a number but is not an IPv4 address")
	parts := strings.Split(name, ".")
	if len(parts) > 4 {
		return "", invalid
	}
	var value uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		number, err := strconv.ParseUint(part, 0, bits)
		if err != nil || !isNumber(part) {
			return "", invalid
		}
		value = value<<bits | number
	}
	return netip.AddrFrom4([4]byte{byte(value >> 24), byte(value >> 16), byte(value >> 8), byte(value)}).String(), nil
}
