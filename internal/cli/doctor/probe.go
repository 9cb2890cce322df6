package doctor

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	probePatience = 5 * time.Second
	maxReply      = 4096
	// written is what the write probe puts in a file.
	written = "written by the probe\n"
)

// answer is a probe's output. A probe that was stopped still gives one, which
// tells it from a probe that never ran.
type answer struct {
	Done bool `json:"done"`
	// Text is what it got, or else the error.
	Text string `json:"text"`
}

// Probe tries one action on a subject, and writes how that went. It is the
// program that Run starts, both inside the sandbox and outside.
func Probe(out io.Writer, action, subject string) error {
	text, err := attempt(action, subject)
	if err != nil {
		text = err.Error()
	}
	return json.NewEncoder(out).Encode(answer{Done: err == nil, Text: text})
}

func attempt(action, subject string) (string, error) {
	switch action {
	case "echo":
		return subject, nil
	case "getenv":
		return os.Getenv(subject), nil
	case "read":
		content, err := os.ReadFile(subject)
		return string(content), err
	case "write":
		return "", os.WriteFile(subject, []byte(written), 0o600)
	case "connect":
		return "", connect(subject)
	case "fetch":
		return fetch(net.JoinHostPort(loopback, subject), "/", "")
	case "fetch-by-proxy":
		return fetchByProxy(subject)
	case "send-token":
		return sendToken(subject)
	case "git":
		out, err := exec.Command("git", strings.Fields(subject)...).CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%w: %s", err, out)
		}
		return string(out), nil
	}
	return "", fmt.Errorf("unknown action %q", action)
}

// connect dials by a relative name, since the whole path may be too long for an address.
func connect(socket string) error {
	if err := os.Chdir(filepath.Dir(socket)); err != nil {
		return err
	}
	conn, err := net.DialTimeout("unix", filepath.Base(socket), probePatience)
	if err == nil {
		conn.Close()
	}
	return err
}

func fetchByProxy(port string) (string, error) {
	proxy, err := url.Parse(os.Getenv("HTTP_PROXY"))
	if err != nil || !net.ParseIP(proxy.Hostname()).IsLoopback() {
		return "", errors.New("HTTP_PROXY names no proxy on the loopback")
	}
	var header string
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		header = "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)) + "\r\n"
	}
	return fetch(proxy.Host, "http://localhost:"+port+"/", header)
}

// fetch speaks HTTP by hand: net/http's client would add to every start of parcaictl.
func fetch(address, target, header string) (string, error) {
	conn, err := net.DialTimeout("tcp", address, probePatience)
	if err != nil {
		return "", err
	}
	return get(conn, target, header)
}

// sendToken sends the token in .npmrc to a port of the loopback, under the host's name.
func sendToken(address string) (string, error) {
	npmrc, err := os.ReadFile(".npmrc")
	if err != nil {
		return "", err
	}
	_, token, _ := strings.Cut(strings.TrimSpace(string(npmrc)), "=")
	host, port, _ := net.SplitHostPort(address)
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: probePatience}, "tcp", net.JoinHostPort(loopback, port), &tls.Config{ServerName: host})
	if err != nil {
		return "", err
	}
	return get(conn, "/", "Host: "+address+"\r\nAuthorization: "+token+"\r\n")
}

func get(conn net.Conn, target, header string) (string, error) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(probePatience))
	if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.0\r\n%s\r\n", target, header); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(io.LimitReader(conn, maxReply))
	if err != nil {
		return "", err
	}
	head, body, _ := strings.Cut(string(reply), "\r\n\r\n")
	status, _, _ := strings.Cut(head, "\r\n")
	_, status, _ = strings.Cut(status, " ")
	if !strings.HasPrefix(status, "200") {
		body, _, _ = strings.Cut(body, "\n")
		return "", fmt.Errorf("%s: %s", status, body)
	}
	return body, nil
}
