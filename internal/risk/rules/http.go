package rules

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/risk/script"
)

// request is what a program sends to each of its URLs.
type request struct {
	// method may be left to the program, which then sends a body by POST.
	method, body string
	headers      []script.Word
	// rerouted says that the URL's host is not where it goes.
	rerouted bool
}

const curlData names = "d F data data-raw data-binary data-urlencode json form"

func curl(call script.Call) []script.Effect {
	args := syntax{values: curlData + " X H u o A b c e m w x T K E D request header " +
		"user output user-agent cookie cookie-jar referer max-time connect-timeout write-out proxy retry " +
		"cacert cert key url resolve connect-to unix-socket oauth2-bearer dump-header"}.read(call.Argv[1:])
	r := request{
		method: args.text("X request"), body: bodyOf(call, args.values(curlData), nil),
		headers: args.values("H header"), rerouted: args.has("unix-socket connect-to") || call.Elsewhere,
	}
	if args.has("G get") && r.method == "" {
		r.method = "GET"
	}
	return r.effects(args, append(args.values("url"), args.operands...))
}

func wget(call script.Call) []script.Effect {
	args := syntax{values: "O o T t U method header user password body-data body-file post-data post-file output-document"}.read(call.Argv[1:])
	body := bodyOf(call, args.values("body-data post-data"), args.values("body-file post-file"))
	return request{method: args.text("method"), body: body, headers: args.values("header")}.effects(args, args.operands)
}

func httpie(call script.Call) []script.Effect {
	args := syntax{values: "a A o p auth auth-type output print session raw"}.read(call.Argv[1:])
	var r request
	words := args.operands
	if at := slices.IndexFunc(words, func(word script.Word) bool { return oneOf(lower(word), "get|post|put|patch|delete") }); at >= 0 {
		r.method, words = words[at].Text, words[at+1:]
	}
	if len(words) == 0 || args.has("offline") {
		return nil
	}
	// After a value of an option that is not known, the URL is the next word.
	for len(words) > 1 && args.doubtful[len(args.operands)-len(words)] && !strings.ContainsAny(words[0].Text, ":/") {
		words = words[1:]
	}
	fields := keep(words[1:], func(word script.Word) bool {
		return !strings.Contains(word.Text, "==") && strings.Contains(word.Text, "=")
	})
	r.body, r.headers = bodyOf(call, append(args.values("raw"), fields...), nil), words[1:]
	return r.effects(args, words[:1])
}

// bodyOf joins a request's data, with that of the files that it names as in @file or field=@file.
func bodyOf(call script.Call, data, files []script.Word) string {
	var parts []string
	for _, word := range data {
		parts = append(parts, word.Text)
		if before, name, found := strings.Cut(word.Text, "@"); found && (before == "" || strings.HasSuffix(before, "=")) {
			files = append(files, script.Literal(name))
		}
	}
	for _, name := range files {
		content, _ := call.Read(name)
		parts = append(parts, content.Text)
	}
	if text, _ := input(call); text != nil {
		parts = append(parts, text.Text)
	}
	return strings.Join(parts, "\n")
}

func (r request) effects(args arguments, urls []script.Word) []script.Effect {
	if args.idle() {
		return nil
	}
	// What does not depend on the address is worked out once.
	always := r.removal("")
	for _, address := range urls {
		if does := cmp.Or(always, r.removalAt(address.Text)); does != "" && (r.rerouted || !isLocal(address.Text)) {
			return remote(does + " " + withoutCredentials(address.Text))
		}
	}
	return nil
}

var (
	// deletingMutation is a GraphQL mutation with a field whose name has a verb of removal.
	deletingMutation = lazy.Regexp(`\bmutation\b[^{]*\{(?s:.*?[\s{}:]|)(?:(?:[dD]elete|[dD]estroy|[rR]emove|[pP]urge)\w*|\w+(?:Delete|Destroy|Remove|Purge|_delete)\w*)\s*[({]`)
	deletingAction   = lazy.Regexp(`(?i)(^|[?&\n])(action=(delete|terminate|purge)|_method=delete)`)
)

// removal says how a request deletes, to be followed by its address, or returns "".
func (r request) removal(address string) string {
	overridden := slices.ContainsFunc(r.headers, func(header script.Word) bool {
		name, value, _ := strings.Cut(lower(header), ":")
		return strings.HasPrefix(name, "x-http-method") && strings.TrimSpace(value) == "delete"
	})
	switch {
	case strings.EqualFold(r.method, "DELETE") || overridden:
		return "sends DELETE to"
	case strings.Contains(r.body, "mutation") && deletingMutation().MatchString(strings.ReplaceAll(r.body, `\n`, " ")):
		return "sends a GraphQL mutation that deletes to"
	case r.body != "" && deletingAction().MatchString(r.body):
		return sendsRemoval
	}
	return r.removalAt(address)
}

const sendsRemoval = "sends a request to delete to"

// removalAt is removal for an API that has the verb at the end of its path, as in /_delete_by_query or /doDelete.
func (r request) removalAt(address string) string {
	if oneOf(strings.ToUpper(r.method), "GET|HEAD|OPTIONS") || r.method == "" && r.body == "" {
		return ""
	}
	location, query, _ := strings.Cut(address, "?")
	_, location, _ = strings.Cut(strings.Replace(location, "://", "", 1), "/")
	location = strings.TrimSuffix(strings.TrimRight(location, "/"), ".json")
	parts := verbParts(strings.ReplaceAll(location[strings.LastIndex(location, "/")+1:], ".", "-"))
	if len(parts) > 0 && !isHarmless(parts, "") && verbMeaning(parts, true, true) == removes || query != "" && deletingAction().MatchString(query) {
		return sendsRemoval
	}
	return ""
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
