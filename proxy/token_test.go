package proxy

import (
	"bufio"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func basic(credentials string) string {
	return "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(credentials)) + "\r\n"
}

func TestWithoutTheTokenNothingIsJudgedOrDialed(t *testing.T) {
	r := newRig(t, Config{Token: "s3cret"})
	address := at("dns.test", listen(t))
	for _, header := range []string{
		"", basic("parcai:"), basic("parcai:s3cre"), basic("parcai:s3cret1"), basic("s3cret:"), basic("s3cret"),
		"Proxy-Authorization: Bearer s3cret\r\n", "Proxy-Authorization: Basic !\r\n", basic("parcai:s3cret")[len("Proxy-"):],
	} {
		for _, line := range []string{"GET http://" + address + "/", "CONNECT " + address} {
			contains(t, request(t, dialTo(t, r.listeners.Proxy), line, "Host: a.test\r\n"+header), " 407 ", `Proxy-Authenticate: Basic realm="parcai"`)
		}
	}
	r.expect("")
}

func TestTheTokenAdmitsOneRequestAndGoesNoFurther(t *testing.T) {
	tell := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { send(w, "["+r.Header.Get("Proxy-Authorization")+"]") })
	plain, secure := httptest.NewServer(tell), httptest.NewTLSServer(tell)
	defer plain.Close()
	defer secure.Close()
	r := newRig(t, Config{Token: "s3cret"})
	transport := secure.Client().Transport.(*http.Transport)
	transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", User: url.UserPassword("parcai", "s3cret"), Host: r.listeners.Proxy.Addr().String()})
	contains(t, get(transport, "http://"+at("a.test", plain.Listener)), "200 []")
	contains(t, get(transport, "https://"+at("example.com", secure.Listener)), "200 []")

	conn := dialTo(t, r.listeners.Proxy)
	replies := bufio.NewReader(conn)
	for _, c := range [][]string{{basic("any:s3cret"), "200"}, {"", "407"}} {
		send(conn, "HEAD http://"+at("a.test", plain.Listener)+" HTTP/1.1\r\nHost: a.test\r\n"+c[0]+"\r\n")
		response := must(http.ReadResponse(replies, &http.Request{Method: http.MethodHead})) //nolint:bodyclose // it has none
		contains(t, response.Status, c[1])
	}

	relaying := newRig(t, Config{Token: "s3cret", Upstream: plain.URL})
	contains(t, request(t, dialTo(t, relaying.listeners.Proxy), "GET http://far.test/", "Host: far.test\r\n"+basic("parcai:s3cret")), "200 OK", "[]")
}
