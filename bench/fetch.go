package main

import (
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
)

func fetchScenarios(n size) (all []scenario) {
	mebibytes := n.mebibytes / 16
	for _, f := range []fetch{{"ssh", mebibytes, overSSH}, {"https", mebibytes, overHTTPS}} {
		all = append(all, scenario{
			name: "fetch-" + f.transport, measured: fmt.Sprintf("A fetch of %d MiB over %s, through the daemon", mebibytes, f.transport), against: "the same, direct",
			subject: f.throughDaemon, baseline: f.direct, target: 1.2, pace: pace{warmUps: 1, rounds: 15},
		})
	}
	return all
}

// fetch is a clone of the project's remote, which asks for a credential that only the host has.
type fetch struct {
	transport string
	mebibytes int
	// serve makes the home's remote.git reachable, and returns its URL.
	serve func(*lab) (string, error)
}

// fetchScript clones into memory, where no session records the files.
const fetchScript = `to=$(mktemp -d /dev/shm/bench-XXXXXX); git clone -q --bare "$(git remote get-url origin)" $to; git -C $to ls-tree --name-only HEAD; find $to -delete`

func (f fetch) throughDaemon(l *lab) (side, error) {
	content := make([]byte, f.mebibytes*mebibyte)
	_, _ = rand.Read(content)
	if err := os.WriteFile(filepath.Join(l.home, "large"), content, 0o644); err != nil {
		return side{}, err
	}
	url, err := f.serve(l)
	if err == nil {
		err = l.inHome(`git init -q source; mv large source; git -C source add .; git -C source -c user.name=B -c user.email=b@example.com commit -qm large
			git clone -q --bare source remote.git; git -C remote.git repack -qad; git init -q project; git -C project remote add origin ` + url)
	}
	return side{command: func() *exec.Cmd { return l.parcai(l.home+"/project", "exec", "--", "sh", "-c", fetchScript) }, want: "large\n"}, err
}

func (fetch) direct(l *lab) (side, error) {
	return side{command: func() *exec.Cmd { return l.command(l.home+"/project", "sh", "-c", fetchScript) }, want: "large\n"}, nil
}

func (l *lab) inHome(script string) error {
	_, err := output(l.command(l.home, "sh", "-ec", script))
	return err
}

// overSSH has ssh start an sshd of its own. Both need the user to have an account, which nss_wrapper makes up.
func overSSH(l *lab) (string, error) {
	wrapper, _ := filepath.Glob("/usr/lib/*/libnss_wrapper.so")
	if len(wrapper) == 0 {
		return "", errors.New("it needs the packages openssh-server and libnss-wrapper")
	}
	return "git@forge:remote.git", l.inHome(`mkdir .ssh; echo "git:x:$(id -u):$(id -g)::$HOME:/bin/sh" >passwd; echo "git:x:$(id -g):" >group
		wrapped="env LD_PRELOAD=` + wrapper[0] + ` NSS_WRAPPER_PASSWD=$HOME/passwd NSS_WRAPPER_GROUP=$HOME/group"
		$wrapped ssh-keygen -qt ed25519 -N '' -f .ssh/id_ed25519; cp .ssh/id_ed25519.pub .ssh/authorized_keys; echo "forge $(cat .ssh/id_ed25519.pub)" >.ssh/known_hosts
		echo "ProxyCommand /usr/sbin/sshd -i -f /dev/null -h $HOME/.ssh/id_ed25519 -o StrictModes=no -o AcceptEnv=GIT_PROTOCOL" >.ssh/config
		git config --global core.sshCommand "SHELL=/bin/sh $wrapped ssh"; git config --global ssh.variant ssh`)
}

func overHTTPS(l *lab) (string, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return "", err
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + l.home, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == madeUpToken {
			backend.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	l.server = &origin{secure: server, plain: server, caFile: filepath.Join(l.home, "origin.pem")}
	return server.URL + "/remote.git", errors.Join(
		os.WriteFile(l.server.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644),
		l.inHome(`echo https://me:`+madeUpToken+`@`+server.Listener.Addr().String()+` >.git-credentials
			git config --global credential.helper store; git config --global http.sslCAInfo $HOME/origin.pem`),
	)
}
