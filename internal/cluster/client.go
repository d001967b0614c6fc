// Package cluster reads and changes a whole cluster through the HTTP APIs of its
// lookupds and nodes, and merges their answers.
//
// Each step asks all of its sources at once, and fails only if they all do.
// Lesser failures are kept for [Query.Warning].
package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"

	"nsq/internal/httpapi"
)

// A Client makes queries. It is safe for concurrent use.
type Client struct {
	http *httpapi.Client

	mu         sync.Mutex
	identities map[string]identity // by configured address
}

// NewClient returns a client that sends its requests with http.
func NewClient(http *httpapi.Client) *Client {
	return &Client{http: http, identities: make(map[string]identity)}
}

// Sources say where a cluster is: the HTTP addresses of its nodes, or if there
// are none, of its lookupds. An address is host:port or a URL.
type Sources struct {
	Lookupds []string
	NSQDs    []string

	// Secret is given to the nodes that ask for one on a guarded route.
	Secret string
}

// A Query is a series of steps against one cluster, for one goroutine.
type Query struct {
	client   *Client
	sources  Sources
	warnings []string // one for each step that failed in part
}

// Query starts a series of steps.
func (c *Client) Query(sources Sources) *Query {
	return &Query{client: c, sources: sources}
}

// Warning returns the failures that the steps so far have worked around, or nil.
func (q *Query) Warning() error {
	if len(q.warnings) == 0 {
		return nil
	}
	return errors.New(strings.Join(q.warnings, "; "))
}

func (q *Query) direct() bool { return len(q.sources.NSQDs) > 0 }

// settle ends a step, given each source's error.
func (q *Query) settle(kind string, errs []error) error {
	failures := errors.Join(errs...)
	if failures == nil {
		return nil
	}
	if !slices.Contains(errs, nil) {
		return fmt.Errorf("failed to query any %s: %w", kind, failures)
	}
	q.warnings = append(q.warnings, failures.Error())
	return nil
}

// each calls ask for all the sources at once, and returns the results in their order.
func each[S, R any](sources []S, ask func(S) (R, error)) ([]R, []error) {
	results, errs := make([]R, len(sources)), make([]error, len(sources))
	var wg sync.WaitGroup
	for i, source := range sources {
		wg.Go(func() { results[i], errs[i] = ask(source) })
	}
	wg.Wait()
	return results, errs
}

// A call is a request that can be sent to any daemon.
type call struct {
	method string // GET if empty
	path   string
	query  url.Values
	body   []byte
	secret string // set by sendGuarded
}

// sendGuarded is send for a route that a node may guard. No other call carries the secret.
func (q *Query) sendGuarded(ctx context.Context, node Node, c call, result any) error {
	c.secret = q.sources.Secret
	return q.send(ctx, node.address(), c, result)
}

// send makes a call, and decodes the reply into result unless that is nil.
func (q *Query) send(ctx context.Context, address string, c call, result any) error {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return errors.Unwrap(err) // without the address, which may hold a password
	}
	u.Path, u.RawQuery = c.path, c.query.Encode()

	body, err := q.do(ctx, *u, c)
	if stats, ok := result.(*NodeStats); ok && err == nil {
		err = decodeStats(body, stats)
	} else if err == nil && result != nil {
		err = json.Unmarshal(body, result)
	}
	if err != nil {
		return newRequestError(u.Host, err)
	}
	return nil
}

// do sends the secret only after a 401, and only to the port that said 401: a
// node that requires TLS must not first get it in the clear.
func (q *Query) do(ctx context.Context, u url.URL, c call) ([]byte, error) {
	req := httpapi.Request{Method: c.method, URL: u.String(), Body: c.body}
	if c.secret == "" {
		return q.client.http.Do(ctx, req)
	}
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if conn, secure := info.Conn.(*tls.Conn); secure {
			_, port, _ := net.SplitHostPort(conn.RemoteAddr().String())
			u.Scheme, u.Host = "https", net.JoinHostPort(u.Hostname(), port)
		}
	}}
	body, err := q.client.http.Do(httptrace.WithClientTrace(ctx, trace), req)
	if refusal, ok := errors.AsType[*httpapi.StatusError](err); ok && refusal.Status == http.StatusUnauthorized {
		req.URL, req.Header = u.String(), http.Header{"Authorization": {"Bearer " + c.secret}}
		return q.client.http.Do(ctx, req)
	}
	return body, err
}

// A RequestError is the failure of a request to one daemon.
type RequestError struct {
	Address string
	Reply   httpapi.Error // the daemon's refusal; its Status is 0 if it did not answer
	err     error
}

func newRequestError(address string, err error) *RequestError {
	e := &RequestError{Address: address, err: err}
	if refusal, ok := errors.AsType[*httpapi.StatusError](err); ok {
		json.Unmarshal(refusal.Body, &e.Reply) // any other body leaves the code empty
		e.Reply.Status = refusal.Status
	}
	return e
}

func (e *RequestError) Error() string {
	if e.Reply.Status != 0 {
		return fmt.Sprintf("%v from %s", e.err, e.Address)
	}
	return fmt.Sprintf("%s: %v", e.Address, e.err)
}

func (e *RequestError) Unwrap() error { return e.err }

// replyOf returns the refusal in err, or a zero one.
func replyOf(err error) httpapi.Error {
	failure, _ := errors.AsType[*RequestError](err)
	return cmp.Or(failure, new(RequestError)).Reply
}
