package plan

import (
	"bytes"
	"encoding/pem"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/testkit"
)

func hostLists(t testing.TB, lists ...string) (parsed []hostrule.List) {
	t.Helper()
	for _, entries := range lists {
		list := hostrule.List{From: "a file"}
		for entry := range strings.FieldsSeq(entries) {
			rule, err := hostrule.Parse(entry)
			if err != nil {
				t.Fatal(err)
			}
			list.Rules = append(list.Rules, rule)
		}
		parsed = append(parsed, list)
	}
	return parsed
}

func pemBlock(kind, content string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(content)}))
}

func TestLoopbackPortsPassEveryList(t *testing.T) {
	p := policy.Policy{
		Allowlists: hostLists(t, "localhost:3 [::1]:1 127.0.0.1:1 localhost:2 localhost:4 127.0.0.2:5 a.test:6", "127.0.0.1:1 localhost:3 localhost:4 localhost:5 localhost:6"),
		Blocklists: hostLists(t, "127.0.0.1:4"),
	}
	if got := loopbackPorts(p); !slices.Equal(got, []uint16{1, 3}) {
		t.Errorf("got %v", got)
	}
}

func TestEverySettingOfTheProxyMakesAnotherPlan(t *testing.T) {
	in := realInput(t, "ca.pem = "+pemBlock("CERTIFICATE", "one"))
	seen := map[string]bool{}
	for i, change := range []func(){
		func() {},
		func() { in.Policy.Blocklists = hostLists(t, "a.test") },
		func() { in.Policy.Allowlists, in.Policy.Blocklists = in.Policy.Blocklists, nil },
		func() { in.Policy.Allowlists = hostLists(t, "*.a.test") },
		func() { in.Policy.Hosts = map[string]netip.Addr{"a.test": netip.IPv6Loopback()} },
		func() { in.Environ = []string{"https_proxy=http://me:SECRET1@p:1"} },
		func() { in.Environ = []string{"https_proxy=http://me:SECRET2@p:1"} },
		func() { in.Environ = append(in.Environ, "NO_PROXY=a.test") },
		func() { in.Policy.CAFile = in.Home + "/ca.pem" },
		func() { plant(t, in.Home, "ca.pem = "+pemBlock("CERTIFICATE", "another")) },
		func() { in.Policy.AskHosts = true },
		func() { in.Policy.Askable = []string{"a file"} },
		func() { in.Policy.Secrets = true },
		func() { in.CAPEM = []byte(pemBlock("CERTIFICATE", "own")) },
		func() { in.Policy.SecretHosts = map[string]policy.SecretBinding{"A": {}} },
		func() { in.Policy.SecretHosts["A"] = policy.SecretBinding{Bodies: true} },
	} {
		change()
		p := mustBuild(t, in)
		if seen[p.Key()] || p.Key() != mustBuild(t, in).Key() || (p.Gateway == nil) != (i == 0) {
			t.Errorf("change %d has no stable plan of its own", i)
		}
		if text := p.Text(); strings.Contains(text, "SECRET") || i >= 3 && !strings.Contains(text, "*.a.test") {
			t.Errorf("change %d:\n%s", i, text)
		}
		seen[p.Key()] = true
	}
}

func TestTheResolverLeadsToTheStub(t *testing.T) {
	for name, test := range map[string]struct{ tree, allow, deny []string }{
		"a file":        {tree: []string{"/etc/resolv.conf"}},
		"a link":        {tree: []string{"/etc/resolv.conf -> ../run/r/stub", "/run/r/stub"}},
		"links":         {tree: []string{"/etc/resolv.conf -> /var/run/r", "/var/run -> /run", "/run/r"}},
		"dangling":      {tree: []string{"/etc/resolv.conf -> /run/gone"}},
		"into /proc":    {tree: []string{"/etc/resolv.conf -> /proc/pnp", "/proc/pnp"}},
		"missing":       {},
		"missing, in /": {allow: []string{"/"}},
		"denied":        {tree: []string{"/etc/resolv.conf"}, deny: []string{"/etc/resolv.conf"}},
	} {
		root, in := testkit.TempDir(t), baseInput()
		plant(t, root, slices.Concat(baseTree, test.tree, []string{"/etc/nsswitch.conf = passwd: files\nhosts: files resolve\n"})...)
		in.Policy.Allow, in.Policy.Deny, in.Policy.Secrets = flagged("--allow", test.allow...), flagged("--deny", test.deny...), true
		for _, file := range resolverFiles(newHost(rooted(root))) {
			plant(t, root, in.networkFolder()+"/"+file.name+" = "+string(file.content))
		}
		p, _, err := build(in, newHost(rooted(root)))
		if err != nil {
			t.Fatal(name, err)
		}
		checkContract(t, p, rooted(root))
		s := p.inside(newHost(rooted(root)))
		for file, want := range map[string]string{"/etc/resolv.conf": "nameserver 127.0.77.1\n", "/etc/nsswitch.conf": "passwd: files\nhosts: files dns\n"} {
			path, _ := s.resolve(file)
			if got := s.host.read(mountOn(s.plan, path).Source); string(got) != want || s.access(file) != "ro" || s.access("/etc/passwd") != "ro" {
				t.Errorf("%s: %s holds %q\n%s", name, file, got, p.Text())
			}
		}
	}
}

func TestReachDNS(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "hosts:\tfiles  dns # plain\n": "", "#hosts: files\n": "",
		"hosts: files mdns4_minimal [NOTFOUND=return] dns myhostname\nrpc: db": "hosts: files myhostname dns\nrpc: db",
	} {
		if got, changed := reachDNS(text); changed != (want != "") || changed && got != want {
			t.Errorf("%q: got %q, %v", text, got, changed)
		}
	}
}

func TestAFilteredEnvironment(t *testing.T) {
	in := realInput(t)
	in.Policy.Blocklists, in.Policy.Env = hostLists(t, "a.test"), []string{"https_proxy"}
	in.Environ = []string{"https_proxy=http://u:SECRET@p", "npm_config_proxy=http://u:SECRET@p", "NO_PROXY=*"}
	env, withheld := environment(t, in)
	for _, setting := range proxySettings {
		if !slices.Contains(env, setting) {
			t.Errorf("%s is missing", setting)
		}
	}
	if all := strings.Join(env, " "); strings.Contains(all, "SECRET") || strings.Contains(all, "SSL_CERT_FILE") || !slices.Equal(withheld, []string{"npm_config_proxy"}) {
		t.Errorf("got %q, withheld %q", env, withheld)
	}
}

func TestWithMaskingOnlyFakesPass(t *testing.T) {
	in := realInput(t)
	in.Policy.Secrets, in.Policy.NoNetwork = true, true
	in.Environ = []string{"GH_TOKEN=x", "OPENAI_API_KEY=x", "NPM_TOKEN=x", "ANTHROPIC_API_KEY=x", "SSH_AUTH_SOCK=x", "http_proxy=u:p@h", "PORT=1"}
	in.Vetted = map[string]bool{"GH_TOKEN": true, "OPENAI_API_KEY": true, "SSH_AUTH_SOCK": true}
	if _, withheld := environment(t, in); strings.Join(withheld, " ") != "ANTHROPIC_API_KEY NPM_TOKEN SSH_AUTH_SOCK http_proxy" {
		t.Errorf("withheld %q", withheld)
	}
}

func TestWhatMaskingRefuses(t *testing.T) {
	for want, p := range map[string]policy.Policy{
		"--in-place":  {Secrets: true, Mode: policy.InPlace},
		"needs trust": {Secrets: true, Unvouched: hostLists(t, "localhost:1")},
	} {
		in := realInput(t)
		in.Policy = p
		if _, _, err := Build(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheBundle(t *testing.T) {
	company, own := pemBlock("CERTIFICATE", "company"), pemBlock("CERTIFICATE", "own")
	in := realInput(t, "../ca.pem = \ufeff"+strings.ReplaceAll(company+pemBlock("PRIVATE KEY", "k"), "\n", "\r\n"))
	in.Policy.Secrets, in.CAPEM, in.Environ = true, []byte(own), []string{"NODE_EXTRA_CA_CERTS=" + filepath.Dir(in.Home) + "/ca.pem"}
	prepare := func() (os.FileInfo, []byte) {
		if err := Prepare(in); err != nil {
			t.Fatal(err)
		}
		p := mustBuild(t, in)
		checkContract(t, p, disk{})
		env, _ := environment(t, in)
		name := environ.Get(env, "SSL_CERT_FILE")
		s := p.inside(newHost(disk{}))
		path := rebase(name, bundleFolder, mountOn(s.plan, bundleFolder).Source)
		info, err := os.Stat(path)
		if err != nil || s.access(name) != "ro" {
			t.Fatalf("%s is %s: %v", name, s.access(name), err)
		}
		return info, (disk{}).read(path)
	}
	first, content := prepare()
	if system := certificatesIn((disk{}).read(findRoots(in, in.host()).system)); string(content) != string(system)+company+own {
		t.Errorf("the bundle ends in %q", content[max(0, len(content)-200):])
	}
	if again, _ := prepare(); !os.SameFile(first, again) {
		t.Error("the bundle was written again")
	}
	plant(t, in.Home, "../ca.pem = "+pemBlock("CERTIFICATE", "renewed"))
	if _, content = prepare(); !bytes.HasSuffix(content, []byte(pemBlock("CERTIFICATE", "renewed")+own)) {
		t.Error("the bundle did not follow its input")
	}
}

func TestUpstream(t *testing.T) {
	certificate := pemBlock("CERTIFICATE", "company")
	base := realInput(t, "ca.pem = "+certificate, "app/ca.pem = "+certificate, "out/ca.pem = "+certificate, "app/l -> ../ca.pem", "ca.der = 0")
	base.Policy.RW, base.Policy.Env = flagged("--rw", base.Home+"/out"), []string{"HTTPS_PROXY=http://project:1"}
	for _, test := range []struct{ environ, proxy, caFile, want string }{
		{want: "||"},
		{environ: "all_proxy=http://c:1 http_proxy=b:1 no_proxy=x", want: "http://b:1|x|"},
		{environ: "HTTPS_PROXY=http://a:1 NO_PROXY=x", proxy: "http://u:p@own:1", want: "http://u:p@own:1|x|"},
		{environ: "SSL_CERT_FILE=~/ca.pem PIP_CERT=~/ca.pem AWS_CA_BUNDLE=~/gone", want: "||" + certificate},
		{environ: "SSL_CERT_FILE=~/app/ca.pem PIP_CERT=~/app/l CURL_CA_BUNDLE=~/out/ca.pem AWS_CA_BUNDLE=ca.pem", want: "||"},
		{environ: "HTTPS_PROXY=http://u:1/SECRET@p", want: "HTTPS_PROXY is not a proxy's URL"},
		{environ: "ALL_PROXY=socks5://u:SECRET@p:1", want: "ALL_PROXY is not an http or https proxy"},
		{caFile: "~/app/ca.pem", want: "a command could change it"},
		{caFile: "~/gone", want: "is missing"},
		{caFile: "~/ca.der", want: "holds no certificate"},
	} {
		in := base
		in.Environ = strings.Fields(strings.ReplaceAll(test.environ, "~", in.Home))
		in.Policy.AskHosts = true
		in.Policy.UpstreamProxy, in.Policy.CAFile = test.proxy, strings.ReplaceAll(test.caFile, "~", in.Home)
		proxy, except, roots, err := Upstream(in)
		if err != nil && (!strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "SECRET")) ||
			err == nil && proxy+"|"+except+"|"+string(roots) != test.want {
			t.Errorf("%+v: got %q, %q, %q, %v", test, proxy, except, roots, err)
		}
	}
}
