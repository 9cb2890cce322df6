//go:build linux

package remotes

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/parcai/parcai/e2e/internal/remote"
	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

// sshServer is a real sshd, which the user's ssh settings call "forge".
type sshServer struct {
	port string
	// prefix runs one of OpenSSH's programs, which need the user to have an account.
	prefix string
}

func (s *scene) program(name, script string) {
	s.Write(name, "#!/bin/sh\n"+script+"\n")
	s.host("chmod +x " + name)
}

// serveSSH gives the user a key that only their agent can unlock.
func (s *scene) serveSSH() sshServer {
	const sshd = "/usr/sbin/sshd"
	ssh := rig.Need(s.t, "ssh")
	wrapper, _ := filepath.Glob("/usr/lib/*/libnss_wrapper.so")
	if _, err := os.Stat(sshd); err != nil || len(wrapper) == 0 {
		testkit.Missing(s.t, "openssh-server or libnss-wrapper is not installed")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(s.t, err)
	dir := s.Outside + "/sshd"
	server := sshServer{
		port:   strconv.Itoa(listener.Addr().(*net.TCPAddr).Port),
		prefix: "env LD_PRELOAD=" + wrapper[0] + " NSS_WRAPPER_PASSWD=" + dir + "/passwd NSS_WRAPPER_GROUP=" + dir + "/group ",
	}
	s.Write(dir+"/passwd", fmt.Sprintf("git:x:%d:%d::%s:/bin/sh\n", os.Getuid(), os.Getgid(), s.Home))
	s.Write(dir+"/group", fmt.Sprintf("git:x:%d:\n", os.Getgid()))
	s.Write(dir+"/config", "HostKey "+dir+"/key\nAuthorizedKeysFile "+s.Home+"/.ssh/id.pub\nStrictModes no\nUsePAM no\nPasswordAuthentication no\n"+
		"KbdInteractiveAuthentication no\nKexAlgorithms curve25519-sha256\nAcceptEnv GIT_PROTOCOL\nForceCommand "+dir+"/shell\n")
	s.program(dir+"/shell", `echo "$GIT_PROTOCOL $SSH_ORIGINAL_COMMAND" >>`+dir+`/commands; PATH=`+dir+`:$PATH exec sh -c "$SSH_ORIGINAL_COMMAND"`)
	s.Write(s.Home+"/.ssh/config", "Host forge\nHostName 127.0.0.1\nPort "+server.port+"\nHost *\nIdentityFile ~/.ssh/id\n")
	s.program(s.Home+"/bin/ssh", "exec "+server.prefix+ssh+` "$@"`)
	s.program(dir+"/askpass", "echo passphrase")

	agent := s.Command("ssh-agent", "-D", "-a", dir+"/agent")
	rig.Check(s.t, agent.Start())
	s.t.Cleanup(func() { _ = agent.Process.Kill(); _ = agent.Wait() })
	s.Env = append(s.Env, "SSH_AUTH_SOCK="+dir+"/agent")
	rig.Eventually(s.t, "ssh-agent", func() bool { _, err := os.Stat(dir + "/agent"); return err == nil })
	s.host(server.prefix + "ssh-keygen -qt ed25519 -N '' -f " + dir + "/key; " + server.prefix + "ssh-keygen -qt ed25519 -a 1 -N passphrase -f ~/.ssh/id\n" +
		"SSH_ASKPASS_REQUIRE=force SSH_ASKPASS=" + dir + "/askpass ssh-add -q ~/.ssh/id\n" +
		`echo "[127.0.0.1]:` + server.port + ` $(cat ` + dir + `/key.pub)" >~/.ssh/known_hosts`)
	s.secrets = append(s.secrets, strings.Split(s.Read(s.Home+"/.ssh/id"), "\n")[4], dir+"/agent")

	var served sync.WaitGroup
	s.t.Cleanup(func() { listener.Close(); served.Wait() })
	served.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			socket, _ := conn.(*net.TCPConn).File()
			conn.Close()
			child := s.Command("sh", "-c", "exec "+server.prefix+sshd+" -i -f "+dir+"/config")
			child.Stdin, child.Stdout = socket, socket
			served.Go(func() { defer socket.Close(); _ = child.Run() })
		}
	})
	return server
}

func (s *scene) sshURL(name string) string { return "git@forge:" + s.Outside + "/" + name + ".git" }

// sshCommands is all that the server was asked to run.
func (s *scene) sshCommands() string { return s.Read(s.Outside + "/sshd/commands") }

// httpsServer is git http-backend and a server of LFS files, behind Basic authentication.
type httpsServer struct {
	*remote.Server
	password, ticket string
	objects          sync.Map
}

func (h *httpsServer) url(name string) string { return h.URL("localhost", "/"+name+".git") }

func (s *scene) serveHTTPS() *httpsServer {
	authority := remote.NewAuthority(s.t)
	h := &httpsServer{Server: authority.ServeTLS(s.t, "localhost", "forge.localhost", "forge.test"), password: rand.Text(), ticket: rand.Text()}
	s.secrets = append(s.secrets, h.password, h.ticket, base64.RawStdEncoding.EncodeToString([]byte("me:"+h.password)))
	s.Write(s.Outside+"/ca.pem", authority.PEM)
	s.Env = append(s.Env, "GIT_SSL_CAINFO="+s.Outside+"/ca.pem")
	backend := &cgi.Handler{Path: rig.Need(s.t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + s.Outside, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}}
	h.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		switch repository, rest, isLFS := strings.Cut(r.URL.Path, "/info/lfs/"); {
		case password != h.password && r.Header.Get("Authorization") != "RemoteAuth "+h.ticket:
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		case isLFS:
			h.serveLFS(w, r, "https://"+r.Host+repository+"/info/lfs/", rest, body)
		default:
			// CGI takes no chunks.
			r.TransferEncoding, r.ContentLength, r.Body = nil, int64(len(body)), io.NopCloser(strings.NewReader(string(body)))
			backend.ServeHTTP(w, r)
		}
	})
	return h
}

// serveLFS sends the client's own Authorization back for it to use, as some servers do.
func (h *httpsServer) serveLFS(w http.ResponseWriter, r *http.Request, base, rest string, body []byte) {
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	switch {
	case rest == "objects/batch":
		var batch struct {
			Operation string           `json:"operation"`
			Objects   []map[string]any `json:"objects"`
		}
		_ = json.Unmarshal(body, &batch)
		for _, object := range batch.Objects {
			object["actions"] = map[string]any{batch.Operation: map[string]any{
				"href": base + "objects/" + object["oid"].(string), "header": map[string]string{"Authorization": r.Header.Get("Authorization")},
			}}
		}
		_ = json.NewEncoder(w).Encode(batch)
	case r.Method == http.MethodPut:
		h.objects.Store(path.Base(rest), body)
	case r.Method == http.MethodGet:
		content, _ := h.objects.Load(path.Base(rest))
		stored, _ := content.([]byte)
		_, _ = w.Write(stored)
	default:
		_, _ = io.WriteString(w, "{}")
	}
}

func (h *httpsServer) countObjects() (count int) {
	for range h.objects.Range {
		count++
	}
	return count
}

// giveHelper gives the user a credential helper that notes each call.
func (s *scene) giveHelper(h *httpsServer) {
	s.Write(s.Outside+"/password", h.password)
	s.program(s.Outside+"/helper", `echo "$1 in $PWD" >>$OUTSIDE/helper.log; [ $1 != get ] || printf 'username=me\npassword=%s\n' $(cat $OUTSIDE/password)`)
	s.host("git config --global credential.helper $OUTSIDE/helper")
}

// transports start a server, and give the URLs of the repositories.
var transports = map[string]func(*scene) (url func(name string) string){
	"ssh": func(s *scene) func(string) string {
		s.serveSSH()
		return s.sshURL
	},
	"https": func(s *scene) func(string) string {
		h := s.serveHTTPS()
		s.giveHelper(h)
		return h.url
	},
	"folder": func(s *scene) func(string) string {
		return func(name string) string { return s.Outside + "/" + name + ".git" }
	},
}

func (s *scene) clone(url string) { s.host("git clone -q " + url + " .") }
