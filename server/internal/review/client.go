package review

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

const maxResponse = 1 << 20

func connect(config Config) (client *openai.Client, hangUp func(), err error) {
	// These errors do not quote a URL, which may hold a password.
	if base, err := url.Parse(config.BaseURL); err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, nil, errors.New("the model's address is not an http or https URL")
	}
	transport := &http.Transport{ForceAttemptHTTP2: true, MaxResponseHeaderBytes: maxResponse}
	if config.Proxy != "" {
		proxy, err := url.Parse(config.Proxy)
		if err != nil || proxy.Host == "" {
			return nil, nil, errors.New("the proxy's address is not a URL")
		}
		transport.Proxy = http.ProxyURL(proxy)
	}
	if len(config.ExtraRoots) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read the system's certificates: %w", err)
		}
		if !roots.AppendCertsFromPEM(config.ExtraRoots) {
			return nil, nil, errors.New("the extra roots hold no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	settings := openai.DefaultConfig(strings.TrimSpace(config.APIKey))
	settings.BaseURL = config.BaseURL
	settings.HTTPClient = &http.Client{
		Transport: boundedTransport{transport},
		// A redirect would take the command, and perhaps the key, where the user did not send them.
		CheckRedirect: func(*http.Request, []*http.Request) error { return errRedirect },
	}
	return openai.NewClientWithConfig(settings), transport.CloseIdleConnections, nil
}

var errRedirect = errors.New("the server redirects; configure the final address")

type boundedTransport struct{ http.RoundTripper }

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	}
	return response, err
}

// explain leaves out URLs, error pages, and refusals that may quote a part of the key.
func explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer within %v", tryTimeout)
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("the answer is longer than %d KiB", maxResponse>>10)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	if page, ok := errors.AsType[*openai.RequestError](err); ok {
		return statusError(page.HTTPStatusCode)
	}
	if refusal, ok := errors.AsType[*openai.APIError](err); ok {
		if code := refusal.HTTPStatusCode; code == http.StatusUnauthorized || code == http.StatusForbidden {
			return fmt.Errorf("%w; check the API key", statusError(code))
		}
		return err
	}
	return fmt.Errorf("the answer is not a chat completion: %w", err)
}

func statusError(code int) error {
	return fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
}
