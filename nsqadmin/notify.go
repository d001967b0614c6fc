package nsqadmin

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"nsq/internal/cluster"
	"nsq/internal/daemon"
	"nsq/internal/httpapi"
)

// notifyTimeout bounds a notification even if requests have no limit, since a stop waits for it.
const notifyTimeout = 10 * time.Second

// An event is an admin's action, as --notification-http-endpoint is told of it.
type event struct {
	Action    string `json:"action"`
	Topic     string `json:"topic"`
	Channel   string `json:"channel,omitempty"`
	Node      string `json:"node,omitempty"`
	Timestamp int64  `json:"timestamp"`
	User      string `json:"user,omitempty"`
	RemoteIP  string `json:"remote_ip"`
	UserAgent string `json:"user_agent"`
	URL       string `json:"url"`
	Via       string `json:"via"`
	MessageID string `json:"message_id,omitempty"`
}

func eventOn(t cluster.Target, action string) event {
	return event{Action: action, Topic: t.Topic, Channel: t.Channel}
}

// announce has an event sent if the request succeeds.
func (r *request) announce(e event) { r.events = append(r.events, e) }

type notifier struct {
	endpoint string // "" if there is none
	hostname string
	client   *httpapi.Client
	log      *slog.Logger
	sending  sync.WaitGroup
}

func newNotifier(endpoint string, client *httpapi.Client, log *slog.Logger) *notifier {
	return &notifier{endpoint: endpoint, hostname: daemon.Hostname(), client: client, log: log}
}

// send posts a request's events in the background, in order, once each.
func (n *notifier) send(r *http.Request, events []event) {
	if n.endpoint == "" || len(events) == 0 {
		return
	}
	scheme := "http"
	if r.Header.Get("X-Scheme") == "https" {
		scheme = "https"
	}
	for i := range events {
		e := &events[i]
		e.User, _, _ = r.BasicAuth()
		e.Timestamp, e.RemoteIP, e.UserAgent, e.Via = time.Now().Unix(), r.RemoteAddr, r.UserAgent(), n.hostname
		e.URL = scheme + "://" + r.Host + r.URL.RequestURI()
	}
	n.sending.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
		defer cancel()
		for _, e := range events {
			body, _ := json.Marshal(e) // strings and integers always encode
			_, err := n.client.Do(ctx, httpapi.Request{Method: http.MethodPost, URL: n.endpoint, Body: body})
			if _, answered := errors.AsType[*httpapi.StatusError](err); err != nil && !answered {
				n.log.Error("NOTIFY: cannot reach the endpoint", "action", e.Action, "topic", e.Topic, "err", err)
			}
		}
	})
}

// wait returns when nothing is being sent. Call it once no request is served any more.
func (n *notifier) wait() { n.sending.Wait() }
