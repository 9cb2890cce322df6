package remote

import (
	"context"
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/wholefile"
	"github.com/parcai/parcai/server/internal/broker"
)

// credential is a user's name and password for a server.
type credential struct {
	user, password string
	// helpers is set if they gave it, and answer is then what `git credential fill` said.
	helpers *helpers
	answer  string
}

func (c *credential) header() http.Header {
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(c.user+":"+c.password))}}
}

func (c *credential) tell(ctx context.Context, verdict string) {
	if c.helpers != nil {
		_, _ = c.helpers.run(ctx, verdict, c.answer) // Git takes no notice of a failure here either.
	}
}

func netrcOf(host *broker.Host) string { return filepath.Join(host.Home, ".netrc") }

// hasLogins reports whether the user's git has any source of credentials.
func hasLogins(host *broker.Host, settings gitfile.Settings) bool {
	return hostpath.Exists(netrcOf(host)) || slices.ContainsFunc(settings, func(s gitfile.Setting) bool {
		return s.Value != "" && (s.Section == "credential" && s.Key == "helper" || s.Section == "http" && s.Key == "extraheader")
	})
}

// findCredential looks where git does, in the same order.
func findCredential(ctx context.Context, host *broker.Host, r remote) (*credential, error) {
	const maxNetrc = 1 << 20
	if r.password != "" {
		return &credential{user: r.user, password: r.password}, nil
	}
	netrc, _ := wholefile.Read(netrcOf(host), maxNetrc)
	if user, password := netrcLogin(string(netrc), r.host, r.user); password != "" {
		return &credential{user: user, password: password}, nil
	}
	h := &helpers{host: host}
	for _, s := range r.settings(host) {
		if s.Section == "credential" && s.Key == "helper" {
			if err := host.CheckScript("your credential.helper", s.Value); err != nil {
				return nil, err
			}
		}
		if s.Section == "credential" || s.Section == "http" && s.Key != "extraheader" {
			h.settings = append(h.settings, s)
		}
	}
	asked := "protocol=https\nhost=" + r.authority() + "\npath=" + strings.TrimPrefix(r.path, "/") + "\n"
	if r.user != "" {
		asked += "username=" + r.user + "\n"
	}
	answer, err := h.run(ctx, "fill", asked)
	if fields := parseCredential(answer); err == nil && fields["username"]+fields["password"] != "" {
		return &credential{user: fields["username"], password: fields["password"], helpers: h, answer: answer}, nil
	}
	return nil, problem.New("%s wants a login, and your git has none that it can use without asking", r.address).Hint("run `git ls-remote %s` on the host, and log in", r.address)
}

// helpers runs `git credential` with these settings alone.
type helpers struct {
	host     *broker.Host
	settings gitfile.Settings
}

func (h *helpers) run(ctx context.Context, verb, input string) (string, error) {
	const patience = time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	command, err := h.host.Command(ctx, "git", "credential", verb)
	if err != nil {
		return "", err
	}
	// The empty helper takes back those that an older git reads from the files all the same.
	settings := append(gitfile.Settings{gitfile.SettingNamed("credential.helper", "")}, h.settings...)
	command.Env = append(command.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_PARAMETERS="+settings.Parameters(),
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never")
	said := &capped{}
	command.Stdout = said
	if code, err := broker.Run(command, strings.NewReader(input)); code != 0 || err != nil {
		return "", err
	}
	return said.String(), nil
}

// netrcLogin returns the first login for a machine, and for a user if one is given.
func netrcLogin(netrc, machine, user string) (login, password string) {
	var words []string
	for line := range strings.Lines(netrc) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	fits := false
	for words = append(words, "default"); len(words) > 0; {
		key, value := words[0], ""
		words = words[1:]
		if key != "default" && len(words) > 1 {
			value, words = strings.Trim(words[0], `"`), words[1:]
		}
		switch key {
		case "machine", "default":
			if fits && password != "" && (user == "" || user == login) {
				return login, password
			}
			// A default entry would hand its password to any server that a command names.
			fits, login, password = strings.EqualFold(value, machine), "", ""
		case "login":
			login = value
		case "password":
			password = value
		}
	}
	return "", ""
}
