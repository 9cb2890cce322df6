package remote

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http/httpproxy"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/server/internal/broker"
)

// appliesTo reports whether a setting such as http.URL.key is for a repository.
func appliesTo(s gitfile.Setting, key string, a address) bool {
	if s.Section != "http" || s.Key != key {
		return false
	}
	u, err := url.Parse(s.Subsection)
	if s.Subsection == "" || err != nil {
		return s.Subsection == ""
	}
	// A * stands for one label of the name.
	sameHost, _ := path.Match(strings.ReplaceAll(strings.ToLower(u.Hostname()), ".", "/"), strings.ReplaceAll(a.host, ".", "/"))
	return u.Scheme == "https" && sameHost && cmp.Or(u.Port(), "443") == strconv.Itoa(int(a.port)) &&
		(u.User == nil || u.User.Username() == a.user) && strings.HasPrefix(a.path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}

// httpSetting returns the value whose URL fits a repository most closely.
func httpSetting(settings gitfile.Settings, a address, key string) (value string) {
	closest := 0
	for _, s := range settings {
		if appliesTo(s, key, a) && len(s.Subsection) >= closest {
			closest, value = len(s.Subsection), s.Value
		}
	}
	return value
}

func extraHeaders(settings gitfile.Settings, a address) http.Header {
	header := http.Header{}
	for _, s := range settings {
		if !appliesTo(s, "extraheader", a) {
			continue
		}
		name, value, _ := strings.Cut(s.Value, ":")
		if s.Value == "" {
			clear(header)
		} else if httpguts.ValidHeaderFieldName(name) {
			header.Add(name, strings.TrimSpace(value))
		}
	}
	return header
}

// obstacle names the setting, if any, with which git reaches a server in a way that the proxy cannot take over.
func obstacle(host *broker.Host, r remote) string {
	settings := r.settings(host)
	for _, key := range []string{"proxy", "sslcert", "pinnedpubkey"} {
		if httpSetting(settings, r.address, key) != "" {
			return "http." + key + " in your git settings"
		}
	}
	if verify := httpSetting(settings, r.address, "sslverify"); verify != "" && !gitfile.IsTrue(verify) || host.Getenv("GIT_SSL_NO_VERIFY") != "" {
		return "the setting that turns off git's check of certificates"
	}
	if bypass := cmp.Or(host.Getenv("no_proxy"), host.Getenv("NO_PROXY")); bypass != "" {
		config := httpproxy.Config{HTTPSProxy: "proxy", NoProxy: bypass}
		if via, _ := config.ProxyFunc()(&url.URL{Scheme: "https", Host: r.authority()}); via == nil {
			return "its entry in NO_PROXY"
		}
	}
	return ""
}
