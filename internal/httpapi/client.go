package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	defaultMaxReplyBytes = 256 << 20
	maxRefusalBytes      = 4 << 10
	maxRedirects         = 10
)

// A ClientConfig holds the limits of a [Client]. A zero time-out is none.
type ClientConfig struct {
	ConnectTimeout time.Duration
	RequestTimeout time.Duration // for a whole request, reply included
	MaxReplyBytes  int64         // 256 MiB if zero
	TLS            *tls.Config   // the system's roots if nil
}

// A Client makes requests to NSQ's daemons and to auth servers, keeping its
// connections. Its errors leave out the URL, whose query may hold a secret.
type Client struct {
	http          *http.Client
	maxReplyBytes int64
}

// NewClient returns a client that is safe for concurrent use.
func NewClient(cfg ClientConfig) *Client {
	return &Client{
		maxReplyBytes: cmp.Or(cfg.MaxReplyBytes, defaultMaxReplyBytes),
		http: &http.Client{
			Timeout:       cfg.RequestTimeout,
			CheckRedirect: followWithoutReferer,
			Transport: &http.Transport{
				DialContext:         (&net.Dialer{Timeout: cfg.ConnectTimeout}).DialContext,
				TLSClientConfig:     cfg.TLS,
				TLSHandshakeTimeout: cfg.RequestTimeout,
				MaxIdleConnsPerHost: 16,
				IdleConnTimeout:     90 * time.Second,
			},
		},
	}
}

// followWithoutReferer keeps the old URL, whose query may hold a secret, from
// the target of a redirect.
func followWithoutReferer(r *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	r.Header.Del("Referer")
	return nil
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// A Request is what [Client.Do] sends. Only URL is required.
type Request struct {
	Method string // GET if empty
	URL    string
	Header http.Header
	Body   []byte // sent as JSON unless Header says otherwise
}

// A StatusError is a reply whose status is not 200.
type StatusError struct {
	Status int
	Body   []byte // at most its first 4 KiB
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("got response %d %s %q", e.Status, http.StatusText(e.Status), e.Body)
}

// GetJSON decodes the reply to a GET into v.
func (c *Client) GetJSON(ctx context.Context, url string, v any) error {
	body, err := c.Do(ctx, Request{URL: url})
	if err != nil {
		return err
	}
	return json.Unmarshal(body, v)
}

// Do returns the body of a reply of status 200, and a [*StatusError] for any
// other. A 403 over plain HTTP that names an https_port is repeated there.
func (c *Client) Do(ctx context.Context, req Request) ([]byte, error) {
	body, err := c.send(ctx, req)
	if secure, ok := secureURL(req.URL, err); ok {
		req.URL = secure
		body, err = c.send(ctx, req)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return body, err
}

func (c *Client) send(ctx context.Context, req Request) ([]byte, error) {
	r, err := http.NewRequestWithContext(ctx, req.Method, req.URL, bytes.NewReader(req.Body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Accept", "application/vnd.nsq; version=1.0")
	if req.Body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(r.Header, req.Header)
	resp, err := c.http.Do(r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	if resp.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusalBytes)) // the status is the news
		return nil, &StatusError{resp.StatusCode, body}
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, c.maxReplyBytes+1))
	if err != nil {
		return nil, err
	}
	if int64(len(body)) > c.maxReplyBytes {
		return nil, fmt.Errorf("reply is longer than %d bytes", c.maxReplyBytes)
	}
	return body, nil
}

// secureURL returns where to repeat a request that was refused for want of TLS.
func secureURL(plain string, err error) (string, bool) {
	refusal, ok := errors.AsType[*StatusError](err)
	if !ok || refusal.Status != http.StatusForbidden {
		return "", false
	}
	var body struct {
		Port int `json:"https_port"`
	}
	u, err := url.Parse(plain)
	if err != nil || u.Scheme != "http" || json.Unmarshal(refusal.Body, &body) != nil || body.Port <= 0 {
		return "", false
	}
	u.Scheme, u.Host = "https", net.JoinHostPort(u.Hostname(), strconv.Itoa(body.Port))
	return u.String(), true
}
