package rules

import (
	"net/netip"
	"net/url"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

func curl(call script.Call) []script.Effect {
	args := syntax{values: "X H d u o A b c e F m w x T K E D request header data data-raw data-binary data-urlencode json " +
		"user output user-agent cookie cookie-jar referer form max-time connect-timeout write-out proxy retry " +
		"cacert cert key url resolve unix-socket oauth2-bearer dump-header"}.read(call.Argv[1:])
	return request(args, args.text("X request"), append(args.values("url"), args.operands...))
}

func wget(call script.Call) []script.Effect {
	args := syntax{values: "O o T t U method header user password body-data output-document"}.read(call.Argv[1:])
	return request(args, args.text("method"), args.operands)
}

func httpie(call script.Call) []script.Effect {
	args := syntax{values: "a A o p auth auth-type output print session"}.read(call.Argv[1:])
	if len(args.operands) < 2 || args.has("offline") {
		return nil
	}
	return request(args, args.operand(0), args.operands[1:2])
}

func request(args arguments, method string, urls []script.Word) []script.Effect {
	if args.idle() || !strings.EqualFold(method, "DELETE") {
		return nil
	}
	for _, address := range urls {
		if !isLocal(address.Text) {
			return remote("sends DELETE to " + withoutCredentials(address.Text))
		}
	}
	return nil
}

func isLocal(address string) bool {
	if _, rest, found := strings.Cut(address, "://"); found {
		address = rest
	}
	// The port and the path may hold variables that are not known.
	authority, _, _ := strings.Cut(address, "/")
	if host, _, found := strings.Cut(authority, ":$"); found && !strings.Contains(authority, "@") {
		authority = host
	}
	parsed, err := url.Parse("//" + authority)
	if err != nil {
		return false
	}
	host := strings.ToLower(parsed.Hostname())
	ip, err := netip.ParseAddr(host)
	return oneOf(host, "|localhost|*.localhost") || err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}
