package intercept

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

func TestGRPCStreams(t *testing.T) {
	server, service := grpc.NewServer(), health.NewServer()
	healthpb.RegisterHealthServer(server, service)
	r := newRig(t, true, true, func(w http.ResponseWriter, r *http.Request) {
		same(t, "the token", r.Header.Get("Authorization"), token.Real)
		server.ServeHTTP(w, r)
	})
	conn := must(grpc.NewClient("passthrough:///"+r.address, grpc.WithAuthority(host), grpc.WithTransportCredentials(credentials.NewTLS(r.tls))))
	defer conn.Close()
	ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(t.Context(), "authorization", token.Fake), patience)
	defer cancel()
	client := healthpb.NewHealthClient(conn)
	_, err := client.Check(ctx, &healthpb.HealthCheckRequest{Service: "none"})
	same(t, "the status", status.Code(err), codes.NotFound)

	stream := must(client.Watch(ctx, &healthpb.HealthCheckRequest{}))
	same(t, "the first message", must(stream.Recv()).GetStatus(), healthpb.HealthCheckResponse_SERVING)
	service.Shutdown()
	same(t, "the second", must(stream.Recv()).GetStatus(), healthpb.HealthCheckResponse_NOT_SERVING)
}

func TestShortLivedClientsShareAConnection(t *testing.T) {
	var dials atomic.Int32
	r := newRig(t, false, false, func(w http.ResponseWriter, _ *http.Request) { put(w, "hello") }, func(o *Options) {
		dial := o.Dial
		o.Dial = func(ctx context.Context, host string, port uint16) (net.Conn, error) {
			dials.Add(1)
			return dial(ctx, host, port)
		}
	})
	for range 5 {
		r.fetch(request("GET", "/", nil, "Connection", "close"))
	}
	same(t, "connections to the server", dials.Load(), 1)
}

// BenchmarkAgainstDirect has the client, the server and the Interceptor share the machine.
func BenchmarkAgainstDirect(b *testing.B) {
	secrets, text := dozens()
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(text)
	packer.Close()
	bodies := map[string]string{"small": string(text[:1<<10]), "gzip": packed.String(), "large": strings.Repeat(string(text), 16)}
	for protocol, h2 := range map[string]bool{"h1": false, "h2": true} {
		var options Options
		r := newRig(b, h2, h2, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/gzip" {
				w.Header().Set("Content-Encoding", "gzip")
			}
			_, _ = io.WriteString(w, bodies[r.URL.Path[1:]])
		}, withSecrets(append(secrets, token)...), func(o *Options) { options = *o })
		opened := r.client.Transport.(*http.Transport)
		opened.DisableCompression = false
		direct := &http.Transport{
			DialContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return options.Dial(ctx, host, 443) },
			TLSClientConfig: &tls.Config{RootCAs: options.Roots()}, ForceAttemptHTTP2: h2,
		}
		b.Cleanup(direct.CloseIdleConnections)
		for kind := range bodies {
			for way, transport := range map[string]*http.Transport{"direct": direct, "opened": opened} {
				b.Run(protocol+"/"+kind+"/"+way, func(b *testing.B) {
					for b.Loop() {
						res := must(transport.RoundTrip(request("GET", "/"+kind, nil, "Authorization", token.Fake))) //nolint:bodyclose // It is closed below.
						b.SetBytes(must(io.Copy(io.Discard, res.Body)))
						res.Body.Close()
					}
				})
			}
		}
	}
}
