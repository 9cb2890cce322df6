package proxy

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
)

// admits reports whether a request bears the token, and takes its credentials away.
func (p *Proxy) admits(request *http.Request) bool {
	offered := http.Request{Header: http.Header{"Authorization": request.Header["Proxy-Authorization"]}}
	request.Header.Del("Proxy-Authorization")
	if p.config.Token == "" {
		return true
	}
	_, password, _ := offered.BasicAuth()
	// Digests, so that the time does not tell the token's length either.
	got, want := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(p.config.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// challenge asks for the token. Some clients, git among them, send it only then.
// Nothing is recorded: any local user could fill the log.
func challenge(response http.ResponseWriter) {
	response.Header().Set("Proxy-Authenticate", `Basic realm="parcai"`)
	response.Header().Set("Connection", "close")
	http.Error(response, "parcai: this proxy serves one sandbox, and needs its token\nhint: use the whole URL in HTTPS_PROXY, with its password",
		http.StatusProxyAuthRequired)
}
