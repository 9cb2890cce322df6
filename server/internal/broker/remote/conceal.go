package remote

import (
	"encoding/base64"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"strings"

	"github.com/parcai/parcai/proxy"
)

// withheld, repeated, takes the place of a credential that git asks for, or that a server sends back.
const withheld = "withheld"

// hasPlaceholder reports a request whose login is one that the daemon gave in place of the real one.
func hasPlaceholder(request *http.Request) bool {
	_, password, _ := request.BasicAuth()
	return password == withheld || strings.Contains(request.Header.Get("Authorization"), withheld)
}

// gitHeaders are all that git and git-lfs need. Another could turn a request into a different one.
var gitHeaders = []string{"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "Content-Encoding", "Content-Type", "Git-Protocol", "Pragma", "Range", "User-Agent"}

// sendWith sends the request with headers that the sandbox must not learn. It follows no redirect.
func (x *exchange) sendWith(secret http.Header) (*http.Response, error) {
	request := x.next()
	maps.DeleteFunc(request.Header, func(name string, _ []string) bool { return !slices.Contains(gitHeaders, name) })
	maps.Copy(request.Header, secret)
	request.Trailer = nil
	response, err := x.send.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) error { clear(header); return nil },
	})))
	if err != nil {
		return nil, err
	}
	// A session's cookie would be as good as the login.
	response.Header.Del("Set-Cookie")
	if err := proxy.Mask(response, echoesOf(secret, response.StatusCode/100 == 2)); err != nil {
		response.Body.Close()
		return nil, err
	}
	return response, nil
}

// echoesOf lists the forms in which headers could come back. In a repository's data, a
// short password may be just a word, and to replace that would damage it.
func echoesOf(secret http.Header, inData bool) (echoes []proxy.Secret) {
	shortest := 4
	if inData {
		shortest = 16
	}
	add := func(value string, shortest int) {
		if len(value) >= shortest {
			echoes = append(echoes, proxy.Secret{Real: value, Fake: strings.Repeat(withheld, len(value))[:len(value)]})
		}
	}
	for _, values := range secret {
		for _, value := range values {
			token := strings.TrimRight(value[strings.LastIndexByte(value, ' ')+1:], "=")
			decoded, _ := base64.RawStdEncoding.DecodeString(token)
			user, password, isBasic := strings.Cut(string(decoded), ":")
			if !isBasic || !strings.HasPrefix(strings.ToLower(value), "basic ") {
				add(token, shortest)
				continue
			}
			add(token, len(withheld))
			add(password, shortest)
			if len(user) > len(password) { // Some servers take the token as the user's name.
				add(user, 32)
			}
		}
	}
	return echoes
}
