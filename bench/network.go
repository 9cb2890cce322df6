package main

import (
	"fmt"
	"os/exec"
	"strings"
)

// transfer is one run of curl, in which each download has a connection of its own.
type transfer struct {
	downloads, mebibytes int
	// cleartext keeps the cost of encryption, which both sides pay, from hiding the tunnel's.
	cleartext bool
	masked    bool
}

func (t transfer) throughProxy(l *lab) (side, error) {
	flags, curl := []string{"exec"}, `curl --proxytunnel`
	if t.masked {
		flags = append(flags, "--secrets")
		curl = `test "$BENCH_TOKEN" != ` + madeUpToken + ` && curl -H "X-Token: $BENCH_TOKEN"`
	} else {
		// Or curl would read the system's whole bundle for each connection, on this side alone.
		curl += ` --cacert "$BENCH_CA"`
	}
	// curl reports the proxy's answer, so a connection that went around it fails the check.
	return t.side(l, curl, "200", func(project, script string) *exec.Cmd {
		return l.parcai(project, append(flags, "--allow", l.server.caFile, "-c", script)...)
	})
}

// withPeakMemory is throughProxy, with a remark on how much the daemon grew beyond what 1 MiB needs.
func (t transfer) withPeakMemory(l *lab) (side, error) {
	small := t
	small.mebibytes = 1
	if err := small.once(l); err != nil {
		return side{}, err
	}
	before, err := l.daemonPeakMiB()
	if err != nil {
		return side{}, err
	}
	s, err := t.throughProxy(l)
	s.remark = func() (string, error) {
		after, err := l.daemonPeakMiB()
		return fmt.Sprintf("the daemon's peak memory was %.1f MiB after a download of 1 MiB, and %.1f MiB after those of %d MiB", before, after, t.mebibytes), err
	}
	return s, err
}

func (t transfer) once(l *lab) error {
	s, err := t.throughProxy(l)
	if err == nil {
		_, err = s.time()
	}
	return err
}

func (t transfer) direct(l *lab) (side, error) {
	return t.side(l, `curl --connect-to ::127.0.0.1: --cacert "$BENCH_CA"`, "000", func(project, script string) *exec.Cmd {
		return l.command(project, "sh", "-c", script)
	})
}

func (t transfer) side(l *lab, curl, proxyStatus string, wrap func(project, script string) *exec.Cmd) (side, error) {
	o, err := l.origin()
	if err != nil {
		return side{}, err
	}
	project, err := l.project("network", 0)
	if err != nil {
		return side{}, err
	}
	server := o.secure
	if t.cleartext {
		server = o.plain
	}
	script := fmt.Sprintf(`%s -sSf --no-sessionid -w '%%{http_connect} %%{num_connects} %%{size_download}\n' -o /dev/null '%s?[1-%d]'`,
		curl, downloadURL(server, t.mebibytes), t.downloads)
	return side{
		command: func() *exec.Cmd {
			cmd := wrap(project, script)
			cmd.Env = append(cmd.Env, "BENCH_CA="+o.caFile)
			if t.masked {
				cmd.Env = append(cmd.Env, "BENCH_TOKEN="+madeUpToken)
			}
			return cmd
		},
		want: strings.Repeat(fmt.Sprintf("%s 1 %d\n", proxyStatus, t.mebibytes*mebibyte), t.downloads),
	}, nil
}

func filteredExec(files int) setUp {
	return inProject("project", files, func(l *lab, project string) (side, error) {
		// This turns the filter on for every project, and shows that it works.
		if err := (transfer{downloads: 1}).once(l); err != nil {
			return side{}, err
		}
		if err := expect(l.parcai(project, "exec", "-c", `echo "${HTTPS_PROXY:+filtered}"`), "filtered\n"); err != nil {
			return side{}, err
		}
		return execTrue(l, project)
	})
}
