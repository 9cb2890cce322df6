package policy

import (
	"net/url"
	"strings"

	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/problem"
)

// layer is one file, or the flags. Pointers and empty strings mean "not set".
type layer struct {
	file              string
	origin            origin
	isProject, isUser bool

	allow, rw, deny     []Path
	sockets, devices    endpoints
	env                 []string
	onExit              *Mode
	toolchains, verbose *bool
	escalate, inPlace   *bool
	clone, backend      string
	network             network
	secrets             secrets
	historyBudget       int64
	review              Review
	commands            []commandRule
	agents              []Agent

	// read holds the keys that were set, to say where.
	read map[string]node
}

// key is one key of the files.
type key struct {
	// userOnly keeps a key out of a project's file.
	userOnly bool
	// read takes the value. It is nil for an object of further keys.
	read func(*layer, node) error
}

var keys = map[string]key{
	"allow":      {read: func(l *layer, n node) error { return n.eachString(l.addAllow) }},
	"rw":         {read: func(l *layer, n node) error { return n.eachString(l.addRW) }},
	"deny":       {read: func(l *layer, n node) error { return n.eachString(l.addDeny) }},
	"sockets":    {read: func(l *layer, n node) error { return l.sockets.read(n, l.addSocket) }},
	"devices":    {read: func(l *layer, n node) error { return l.devices.read(n, l.addDevice) }},
	"env":        {read: (*layer).readEnv},
	"on_exit":    {read: (*layer).readOnExit},
	"toolchains": {read: func(l *layer, n node) error { return optional(&l.toolchains, n) }},
	"verbose":    {read: func(l *layer, n node) error { return optional(&l.verbose, n) }},
	"commands":   {read: (*layer).readCommands},
	"escalate":   {read: func(l *layer, n node) error { return optional(&l.escalate, n) }},
	"in_place":   {read: func(l *layer, n node) error { return optional(&l.inPlace, n) }},
	"backend":    {true, func(l *layer, n node) (err error) { l.backend, err = n.choice(backendname.Choices...); return }},
	"agents":     {true, (*layer).readAgents},
	"clone":      {true, func(l *layer, n node) (err error) { l.clone, err = n.choice("auto", "overlay", "copy"); return }},

	"network":                {},
	"network.allowlist":      {read: (*layer).readAllowlist},
	"network.blocklist":      {read: (*layer).readBlocklist},
	"network.ask":            {read: func(l *layer, n node) (err error) { l.network.ask, err = n.boolean(); return }},
	"network.hosts":          {true, (*layer).readHosts},
	"network.upstream_proxy": {true, func(l *layer, n node) error { return webAddress(&l.network.upstreamProxy, n) }},
	"network.ca_file":        {true, func(l *layer, n node) error { return l.readFileName(&l.network.caFile, n) }},

	"secrets":      {read: (*layer).readSecrets},
	"unmask":       {read: (*layer).readUnmask},
	"secret_hosts": {true, (*layer).readSecretHosts},

	"history":        {userOnly: true},
	"history.budget": {read: (*layer).readHistoryBudget},

	"review":              {userOnly: true},
	"review.enabled":      {read: func(l *layer, n node) (err error) { l.review.Enabled, err = n.boolean(); return }},
	"review.base_url":     {read: func(l *layer, n node) error { return webAddress(&l.review.BaseURL, n) }},
	"review.model":        {read: func(l *layer, n node) error { return word(&l.review.Model, n) }},
	"review.api_key_env":  {read: func(l *layer, n node) error { return word(&l.review.APIKeyEnv, n) }},
	"review.api_key_file": {read: func(l *layer, n node) error { return l.readFileName(&l.review.APIKeyFile, n) }},

	// The keys of the parcai shell script.
	"allowed_domains": {read: (*layer).readAllowlist},
	"blocked_domains": {read: (*layer).readBlocklist},
	"secret_log":      {read: func(_ *layer, n node) (err error) { _, err = n.boolean(); return }}, // Every swap is recorded.
}

// readObject reads the top of a file, or an object of keys in it. Null is "not set".
func (l *layer) readObject(object node) error {
	if object.kind() == 'n' {
		return nil
	}
	return object.eachMember(fold, func(name string, at, value node) error {
		known, ok := keys[value.key]
		switch {
		case value.key == "$schema": // for editors
			return nil
		case !ok || strings.Contains(name, "."):
			return unknownKey(at, value)
		case value.kind() == 'n':
			return nil
		case known.userOnly && l.isProject:
			return problem.New("%s: a project may not set %q", at.place(), value.key).
				Hint("move it to your own file, config.json in $PARCAI_HOME (by default ~/.parcai)")
		}
		l.read[value.key] = value
		switch {
		case known.read != nil:
			return known.read(l, value)
		case value.key == "network" && value.isBool():
			l.network.off = value.kind() == 'f'
			return nil
		}
		return l.readObject(value)
	})
}

func (l *layer) addAllow(text string) error { return l.add(&l.allow, "--allow", l.origin.grant, text) }
func (l *layer) addRW(text string) error    { return l.add(&l.rw, "--rw", l.origin.grant, text) }
func (l *layer) addDeny(text string) error  { return l.add(&l.deny, "--deny", l.origin.denial, text) }

func (l *layer) add(list *[]Path, flag string, read func(string) ([]string, error), text string) error {
	paths, err := read(text)
	if err != nil {
		return err
	}
	from := l.file
	if from == "" {
		from = flag
	}
	for _, path := range paths {
		*list = append(*list, Path{Path: path, From: from})
	}
	return nil
}

// addEnv takes NAME or NAME=VALUE. Its errors never show the value.
func (l *layer) addEnv(entry string) error {
	name, value, sets := strings.Cut(entry, "=")
	name = strings.TrimSpace(name)
	if name == "" || strings.ContainsAny(name, " \t\n,$*\x00") {
		return problem.New("%.40q is not a variable's name", name).Hint("write NAME to pass your value, or NAME=VALUE to set one")
	}
	if strings.ContainsRune(value, 0) {
		return problem.New("the value of %.40q holds a NUL byte", name).Hint("remove it")
	}
	if sets {
		name += "=" + value
	}
	l.env = append(l.env, name)
	return nil
}

func (l *layer) readEnv(n node) error {
	if n.kind() != '{' {
		return n.eachString(l.addEnv)
	}
	return n.eachMember(strings.TrimSpace, func(name string, at, value node) error {
		text, err := value.str()
		if err != nil {
			return err
		}
		if strings.Contains(name, "=") {
			return at.blame(problem.New("a variable's name holds =").Hint(`write "NAME": "VALUE"`))
		}
		return at.blame(l.addEnv(name + "=" + text))
	})
}

func (l *layer) readOnExit(n node) error {
	choice, err := n.choice("ask", "apply", "discard")
	l.onExit = new(map[string]Mode{"ask": Stage, "apply": Apply, "discard": Discard}[choice])
	return err
}

func word(setting *string, n node) error {
	text, err := n.str()
	*setting = strings.TrimSpace(text)
	return err
}

func optional(setting **bool, n node) error {
	value, err := n.boolean()
	*setting = &value
	return err
}

// webAddress never shows the URL in an error, since it may hold a password.
func webAddress(setting *string, n node) error {
	if err := word(setting, n); err != nil || *setting == "" {
		return err
	}
	if address, err := url.Parse(*setting); err != nil || address.Host == "" {
		return n.blame(problem.New("not a URL").Hint("write one such as http://host:port"))
	}
	return nil
}
