package review

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const maxResponse = 1 << 20

type endpoint struct {
	Config
	client *http.Client
}

func connect(config Config) (*endpoint, error) {
	// These errors do not quote a URL, which may hold a password.
	if base, err := url.Parse(config.BaseURL); err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the model's address is not an http or https URL")
	}
	transport := &http.Transport{ForceAttemptHTTP2: true, MaxResponseHeaderBytes: maxResponse}
	if config.Proxy != "" {
		proxy, err := url.Parse(config.Proxy)
		if err != nil || proxy.Host == "" {
			return nil, errors.New("the proxy's address is not a URL")
		}
		transport.Proxy = http.ProxyURL(proxy)
	}
	if len(config.ExtraRoots) > 0 {
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, fmt.Errorf("cannot read the system's certificates: %w", err)
		}
		if !roots.AppendCertsFromPEM(config.ExtraRoots) {
			return nil, errors.New("the extra roots hold no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &endpoint{config, &http.Client{
		Transport: transport,
		// A redirect would take the command, and perhaps the key, where the user did not send them.
		CheckRedirect: func(*http.Request, []*http.Request) error { return errRedirect },
	}}, nil
}

var errRedirect = errors.New("the server redirects; configure the final address")

// complete sends one request. Its errors leave out URLs and error pages.
func (e *endpoint) complete(ctx context.Context, chat chatRequest) (completion, error) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	reply, err := e.post(ctx, chat)
	if errors.Is(err, context.DeadlineExceeded) {
		return completion{}, fmt.Errorf("no answer within %v", tryTimeout)
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return completion{}, fmt.Errorf("the answer is longer than %d KiB", maxResponse>>10)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return completion{}, failed.Err
	}
	return reply, err
}

func (e *endpoint) post(ctx context.Context, chat chatRequest) (completion, error) {
	body, err := json.Marshal(chat)
	if err != nil {
		return completion{}, err
	}
	// The address may have a query, as Azure's has.
	address, _ := url.JoinPath(e.BaseURL, "chat/completions")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return completion{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if key := strings.TrimSpace(e.APIKey); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return completion{}, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponse)); err != nil {
		return completion{}, err
	}
	return readCompletion(response.StatusCode, response.Header, body, time.Now())
}
