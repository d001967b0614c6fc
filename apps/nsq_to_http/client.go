package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"nsq/internal/tool"
	"nsq/internal/version"
)

const (
	defaultContentType = "application/octet-stream"
	// maxReplyBytes of a reply are read, to keep its connection for the next request.
	maxReplyBytes = 1 << 20
)

// headerPattern matches "Name: value" as HTTP allows them.
var headerPattern = regexp.MustCompile("^\\s*([-\\w!#$%&'*+.^`|~]+)\\s*:\\s*([^\\x00- \\x7f][^\\x00-\\x08\\x0a-\\x1f\\x7f]*?)\\s*$")

type requestOptions struct {
	get, post      *[]string
	contentType    string
	header         http.Header
	connectTimeout time.Duration
	requestTimeout time.Duration
}

func requestFlags(cmd *tool.Command) *requestOptions {
	o := &requestOptions{header: make(http.Header)}
	o.post = cmd.Strings("post", "`URL` that gets the message as the body of a POST")
	o.get = cmd.Strings("get", "`URL` to GET, in which %s stands for the message")
	cmd.StringVar(&o.contentType, "content-type", defaultContentType, "Content-Type of a POST")
	cmd.Func("header", "request `header`, as \"Name: value\" (repeatable)", o.setHeader)
	cmd.DurationVar(&o.connectTimeout, "http-client-connect-timeout", 2*time.Second, "time allowed for connecting to an endpoint")
	cmd.DurationVar(&o.requestTimeout, "http-client-request-timeout", 20*time.Second, "time allowed for a whole request")
	return o
}

func (o *requestOptions) setHeader(text string) error {
	match := headerPattern.FindStringSubmatch(text)
	if match == nil {
		return errors.New(`want "Name: value"`)
	}
	o.header.Set(match[1], match[2])
	return nil
}

// A client makes the requests. Endpoints are numbered in the order of their flags.
type client struct {
	http   *http.Client
	method string
	urls   []string
	names  []string // the URLs without their passwords, for the log
	header http.Header
}

func newClient(o *requestOptions, connections int) (*client, error) {
	c := &client{method: http.MethodPost, urls: *o.post, header: o.header.Clone()}
	switch get := len(*o.get) > 0; {
	case get == (len(*o.post) > 0):
		return nil, errors.New("exactly one of --get and --post is required")
	case get && o.contentType != defaultContentType:
		return nil, errors.New("--content-type applies only to --post")
	case o.contentType == "" || !headerPattern.MatchString("Content-Type:"+o.contentType):
		return nil, fmt.Errorf("--content-type %q is not a header value", o.contentType)
	case o.connectTimeout < 0 || o.requestTimeout < 0:
		return nil, errors.New("the --http-client time-outs must not be negative")
	case get:
		c.method, c.urls = http.MethodGet, *o.get
	default:
		c.setDefault("Content-Type", o.contentType)
	}
	c.setDefault("User-Agent", "nsq_to_http v"+version.Number)

	flag := "--" + strings.ToLower(c.method)
	for _, raw := range c.urls {
		if c.method == http.MethodGet && strings.Count(raw, "%s") != 1 {
			return nil, fmt.Errorf("%s %q must hold %%s exactly once", flag, raw)
		}
		u, err := url.Parse(c.expand(raw, []byte("message")))
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("%s %q is not an http:// or https:// URL", flag, raw)
		}
		if _, hasPassword := u.User.Password(); hasPassword {
			raw = u.Redacted()
		}
		c.names = append(c.names, raw)
	}

	c.http = &http.Client{
		Timeout:       o.requestTimeout,
		CheckRedirect: keepMessage,
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: o.connectTimeout}).DialContext,
			MaxIdleConnsPerHost: connections,
			IdleConnTimeout:     90 * time.Second,
		},
	}
	return c, nil
}

// keepMessage makes a 301 or 302 repeat a POST. net/http would turn it into a GET
// without the message, and its success would finish that. A 303 says that the
// POST has been taken.
func keepMessage(next *http.Request, via []*http.Request) (err error) {
	last := via[len(via)-1]
	switch {
	case len(via) >= 10:
		return errors.New("too many redirects")
	case last.Method == http.MethodPost && next.Body == nil && next.Response.StatusCode != http.StatusSeeOther:
		next.Method, next.GetBody, next.ContentLength = last.Method, last.GetBody, last.ContentLength
		next.Header["Content-Type"] = last.Header["Content-Type"]
		next.Body, err = last.GetBody()
	}
	return err
}

func (c *client) setDefault(name, value string) {
	if c.header.Get(name) == "" {
		c.header.Set(name, value)
	}
}

// expand returns the URL for a message.
func (c *client) expand(raw string, message []byte) string {
	if c.method != http.MethodGet {
		return raw
	}
	return strings.Replace(raw, "%s", url.QueryEscape(string(message)), 1)
}

// send returns nil if the endpoint has taken the message.
func (c *client) send(ctx context.Context, endpoint int, message []byte) error {
	var body io.Reader
	if c.method == http.MethodPost {
		body = bytes.NewReader(message)
	}
	req, err := http.NewRequestWithContext(ctx, c.method, c.expand(c.urls[endpoint], message), body)
	if err != nil {
		return withoutURL(err)
	}
	req.Header = c.header // net/http copies it before adding anything
	if host := c.header.Get("Host"); host != "" {
		req.Host = host
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer resp.Body.Close()
	io.CopyN(io.Discard, resp.Body, maxReplyBytes) // only the status counts

	if resp.StatusCode == http.StatusOK || c.method == http.MethodPost && resp.StatusCode/100 == 2 {
		return nil
	}
	return fmt.Errorf("got status %d", resp.StatusCode)
}

// withoutURL keeps the message, which is part of a GET's URL, out of the log.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}
