package nsqtest

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"nsq/internal/proctest"
)

// An API is a client of one HTTP port.
type API struct {
	t      testing.TB
	base   string
	client *http.Client
	header http.Header
}

// NewAPI returns a client for host:port or a unix socket. It speaks HTTPS if it
// is given settings for that, and follows no redirect.
func NewAPI(t testing.TB, address string, secure *tls.Config) API {
	transport := &http.Transport{
		TLSClientConfig: secure,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, networkOf(address), address)
		},
	}
	t.Cleanup(transport.CloseIdleConnections)
	base := "http://localhost"
	if secure != nil {
		base = "https://127.0.0.1"
	}
	return API{t, base, &http.Client{
		Transport:     transport,
		Timeout:       proctest.Patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, http.Header{}}
}

// With returns a client that sends one more header.
func (a API) With(name, value string) API {
	a.header = a.header.Clone()
	a.header.Set(name, value)
	return a
}

// As returns a client that sends a secret.
func (a API) As(secret string) API { return a.With("Authorization", "Bearer "+secret) }

// A Reply is a whole HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   string

	Code, Detail string // of an error
}

// Do sends a request such as "POST /pub?topic=t".
func (a API) Do(request, body string) Reply {
	a.t.Helper()
	return a.send(request, strings.NewReader(body))
}

// Chunked is Do without a Content-Length.
func (a API) Chunked(request, body string) Reply {
	a.t.Helper()
	return a.send(request, io.MultiReader(strings.NewReader(body)))
}

func (a API) send(request string, body io.Reader) Reply {
	a.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequest(method, a.base+path, body)
	if err != nil {
		a.t.Fatal(err)
	}
	req.Header = a.header.Clone()
	resp, err := a.client.Do(req)
	if err != nil {
		a.t.Fatal(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		a.t.Fatal(err)
	}
	var refusal struct{ Message, Detail string }
	if resp.StatusCode != http.StatusOK {
		json.Unmarshal(data, &refusal) // not every refusal is JSON
	}
	return Reply{resp.StatusCode, resp.Header, string(data), refusal.Message, refusal.Detail}
}

// Must returns the body of the reply, which must have status 200.
func (a API) Must(request, body string) string {
	a.t.Helper()
	reply := a.Do(request, body)
	if reply.Status != http.StatusOK {
		a.t.Fatalf("%s: got %d %s", request, reply.Status, reply.Body)
	}
	return reply.Body
}

// Get decodes the JSON at a path into v.
func (a API) Get(path string, v any) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.Must("GET "+path, "")), v); err != nil {
		a.t.Fatalf("GET %s: %v", path, err)
	}
}

// Create creates a topic and channels of it.
func (a API) Create(topic string, channels ...string) {
	a.t.Helper()
	a.Must("POST /topic/create?topic="+url.QueryEscape(topic), "")
	for _, channel := range channels {
		a.Must("POST /channel/create?topic="+url.QueryEscape(topic)+"&channel="+url.QueryEscape(channel), "")
	}
}

// Publish publishes messages without newlines, as one batch.
func (a API) Publish(topic string, messages ...string) {
	a.t.Helper()
	a.Must("POST /mpub?topic="+url.QueryEscape(topic), strings.Join(messages, "\n"))
}

// Figures is one object of /stats.
type Figures map[string]any

// Int returns a number, and 0 if it is absent.
func (f Figures) Int(key string) int {
	n, _ := f[key].(float64)
	return int(n)
}

// List returns an array of objects.
func (f Figures) List(key string) (list []Figures) {
	items, _ := f[key].([]any)
	for _, item := range items {
		list = append(list, item.(map[string]any))
	}
	return list
}

// Stats returns all of /stats.
func (a API) Stats() (stats Figures) {
	a.t.Helper()
	a.Get("/stats?format=json", &stats)
	return stats
}

// Topic returns a topic's figures, and nil if it does not exist.
func (a API) Topic(name string) Figures {
	a.t.Helper()
	return a.Stats().find("topics", "topic_name", name)
}

// Channel returns a channel's figures, and nil if it does not exist.
func (a API) Channel(topic, name string) Figures {
	a.t.Helper()
	return a.Topic(topic).find("channels", "channel_name", name)
}

func (f Figures) find(list, key, name string) Figures {
	for _, item := range f.List(list) {
		if item[key] == name {
			return item
		}
	}
	return nil
}

// AwaitChannel waits until a channel exists and one of its figures has a value.
func (a API) AwaitChannel(topic, channel, figure string, want int) {
	a.t.Helper()
	proctest.Eventually(a.t, figure+" of "+topic+"/"+channel, func() bool {
		c := a.Channel(topic, channel)
		return c != nil && c.Int(figure) == want
	})
}
