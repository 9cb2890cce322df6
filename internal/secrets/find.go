package secrets

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

// unnamed is the name of a secret that only its shape gives away.
const unnamed = "(unnamed)"

// finding is a secret where it stands.
type finding struct {
	text
	route
	name, key         string
	secret            string // the text's value, or what that encodes
	base64            bool
	addresses         []string // the servers that it stands with
	unsent            string   // why its form rules a swap out
	isUser            bool     // it is a URL's user
	commented, adrift bool
}

func found(e entry, value text) finding {
	f := finding{text: value, name: cmp.Or(e.name, unnamed), key: e.key, secret: value.value, addresses: e.addresses, commented: e.commented, adrift: e.adrift}
	if e.base64 {
		if decoded, err := base64.StdEncoding.Strict().DecodeString(value.value); err == nil && isPrintable(decoded) {
			f.secret, f.base64 = string(decoded), true
		}
	}
	return f
}

func isPrintable(data []byte) bool {
	return !slices.ContainsFunc(data, func(c byte) bool { return c < ' ' || c > '~' })
}

// spell returns the bytes of the finding's span with another secret in them.
func (f finding) spell(content, secret string) (string, bool) {
	if f.base64 {
		secret = base64.StdEncoding.EncodeToString([]byte(secret))
	}
	if len(secret) != len(f.value) {
		return "", false
	}
	return f.respell(content, secret)
}

// bindings are the user's, by name.
type bindings map[string]Binding

func (b bindings) of(name, key string) (Binding, bool) {
	if binding, ok := b[name]; ok {
		return binding, true
	}
	binding, ok := b[key]
	return binding, ok
}

// inFile lists a file's secrets in order. Their spans are apart, or the same.
func (b bindings) inFile(content string, entries []entry) []finding {
	var all []finding
	for _, e := range entries {
		e.stored = true
		all = append(all, b.inEntry(e)...)
	}
	all = append(all, shapes(entry{text: literal(content, 0, len(content))})...)
	return apart(all, len(content))
}

// apart keeps the earlier of findings that overlap, and sorts them by place.
func apart(all []finding, size int) []finding {
	taken, first := make(coverage, size), map[span]finding{}
	kept := all[:0]
	for _, f := range all {
		place := f.span()
		twin, same := first[place]
		alias := same && twin.secret == f.secret && f.name != twin.name && f.name != unnamed
		if alias || !taken.touches(place) && canFake(f.secret) {
			taken.add(place)
			first[place], kept = f, append(kept, f)
		}
	}
	slices.SortStableFunc(kept, func(a, b finding) int { return cmp.Compare(a.span().start, b.span().start) })
	return kept
}

var (
	authScheme   = anchored(`(?i:bearer|basic|token) +(\S+)$`)
	defaultValue = anchored(`\$\{\w+:?[-=]([^{}]+)\}$`)
)

func (b bindings) inEntry(e entry) []finding {
	e.text = e.trimmed()
	if e.value == "" {
		return nil
	}
	if match := defaultValue().FindStringSubmatchIndex(e.value); match != nil {
		e.text = e.slice(match[2], match[3])
	}
	if namesServer(e.value) {
		e.addresses = []string{e.value}
	}
	if e.byShape {
		return slices.Concat(shapes(e), parameters(e), userToken(e, false))
	}
	_, bound := b.of(e.name, e.key)
	secret := bound || e.certain || IsSecretName(e.key) || strings.EqualFold(e.key, "AWS_ACCESS_KEY_ID")
	if inner := b.inJSON(e); len(inner) > 0 {
		return inner
	}
	parts := slices.Concat(shapes(e), parameters(e), webhookPath(e))
	secret = secret || len(parts) == 0 && (isAuthorization(e.value) || e.stored && isUnlabelledKey(e))
	if !secret || !bound && isSetting(e.key, e.value) {
		return append(parts, userToken(e, secret)...)
	}
	if len(parts) > 0 && isComposite(e.value) {
		return parts
	}
	if match := authScheme().FindStringSubmatchIndex(e.value); match != nil {
		e.text = e.slice(match[2], match[3])
		if isBlankValue(e.value) {
			return nil
		}
	}
	return []finding{found(e, e.text)}
}

// isComposite reports a value of which only parts are secret.
func isComposite(value string) bool {
	return strings.HasPrefix(value, "-----BEGIN ") || address().MatchString(value) || connectionString().MatchString(value)
}

// namesServer reports a URL or a connection string.
func namesServer(value string) bool {
	return address().MatchString(value) || strings.ContainsAny(value, ";@ ") && serverSetting().MatchString(value)
}

var connectionString = anchored(`(?i)(?:\w+:)?(?:host|server|data source|endpoint|defaultendpointsprotocol|user|dbname)=`)

// inJSON looks into a value that is itself a JSON object, such as a service account.
func (b bindings) inJSON(e entry) []finding {
	if !strings.HasPrefix(e.value, `{`) || !strings.HasSuffix(e.value, "}") {
		return nil
	}
	entries, err := parseJSON(e.value)
	if err != nil {
		return nil
	}
	var all []finding
	for _, inner := range entries {
		inner.stored, inner.commented = e.stored, e.commented
		inner.text, inner.name = inner.within(e.text), e.name+"."+inner.name
		if _, bound := b.of(e.name, e.key); bound {
			inner.name = e.name
		}
		all = append(all, b.inEntry(inner)...)
	}
	return all
}

var parameter = lazy.Regexp(`(?:^|[?&;\s])-*([A-Za-z_][\w.-]*)=(?:"([^"]+)"|'([^']+)'|([^&;\s"']+))`)

// parameters finds secrets in a query, a connection string or a list of options.
func parameters(e entry) []finding {
	if !strings.Contains(e.value, "=") {
		return nil
	}
	var all []finding
	isURL := address().MatchString(e.value)
	for _, match := range parameter().FindAllStringSubmatchIndex(e.value, -1) {
		name := e.value[match[2]:match[3]]
		value := e.slice(max(match[4], match[6], match[8]), max(match[5], match[7], match[9]))
		if !IsSecretName(name) && !strings.EqualFold(name, "pwd") && name != "sig" || isSetting(name, value.value) {
			continue
		}
		if isURL {
			value = value.percentDecoded()
		}
		all = append(all, found(e, value))
	}
	return all
}

var userOnly = anchored(`https?://([\w.-]{16,})(?::|:x-oauth-basic)?@`)

// userToken finds a key that stands as the user of a URL, as in a DSN.
func userToken(e entry, secret bool) []finding {
	if match := userOnly().FindStringSubmatchIndex(e.value); match != nil && (secret || isGenerated(e.value[match[2]:match[3]])) {
		f := found(e, e.slice(match[2], match[3]))
		f.isUser = true
		return []finding{f}
	}
	return nil
}
