package announce

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"nsq/internal/httpapi"
	"nsq/internal/protocol"
)

// A lookupd is trusted until it leaves a command or a query unanswered, and
// again once it answers one. A new topic waits for the trusted ones for as long
// as the HTTP client allows. The others get one query at a time and little
// patience, so a lookupd that hangs costs one long wait, not one per topic.
const (
	probePatience = 50 * time.Millisecond
	startPatience = 250 * time.Millisecond // for the first connections
)

// DeclaredChannels returns the channels, ephemeral ones aside, that any lookupd
// knows for a topic. Failures are only logged. It blocks, so announce the topic
// first.
func (a *Announcer) DeclaredChannels(topic string) []string {
	a.awaitFirstContact()

	var queries []*query
	a.mu.RLock()
	for _, p := range a.peers {
		if q := p.newQuery(topic); q != nil {
			queries = append(queries, q)
			a.tasks.Go(q.run) // Run empties a.peers before it waits for tasks
		}
	}
	a.mu.RUnlock()

	var channels []string
	for _, q := range queries {
		channels = append(channels, q.wait()...)
	}
	channels = slices.DeleteFunc(channels, func(c string) bool { return protocol.Ephemeral(c) || !protocol.ValidName(c) })
	slices.Sort(channels)
	return slices.Compact(channels)
}

// awaitFirstContact keeps a publish just after the start from missing channels
// only because no lookupd has given its HTTP address yet.
func (a *Announcer) awaitFirstContact() {
	if len(a.Addresses()) > 0 {
		select {
		case <-a.settled:
		case <-time.After(startPatience):
		}
	}
}

// A query asks one lookupd for the channels of one topic.
type query struct {
	peer  *peer
	topic string
	url   string
	began time.Time
	trust context.Context // the peer's, when the query began
	probe bool

	done     chan struct{}
	channels []string // set before done is closed
}

// newQuery returns nil if the lookupd cannot or should not be asked now.
func (p *peer) newQuery(topic string) *query {
	p.mu.Lock()
	defer p.mu.Unlock()
	probe := p.trust.Err() != nil
	if p.httpAddress == "" || probe && p.probing {
		return nil
	}
	p.probing = p.probing || probe
	u := url.URL{Scheme: "http", Host: p.httpAddress, Path: "/channels", RawQuery: "topic=" + url.QueryEscape(topic)}
	return &query{peer: p, topic: topic, url: u.String(), began: time.Now(), trust: p.trust, probe: probe, done: make(chan struct{})}
}

func (q *query) run() {
	defer close(q.done)
	p := q.peer
	var reply struct {
		Channels []string `json:"channels"`
	}
	err := p.announcer.cfg.Client.GetJSON(p.ctx, q.url, &reply)
	q.channels = reply.Channels
	if err != nil && p.ctx.Err() == nil {
		p.log.Warn("LOOKUPD: cannot ask for a new topic's channels", "topic", q.topic, "err", err)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if q.probe {
		p.probing = false
	}
	if _, refused := errors.AsType[*httpapi.StatusError](err); err == nil || refused {
		p.restoreTrust()
	} else {
		p.distrust()
	}
}

// wait returns the answer, or nil if that is not worth waiting for.
func (q *query) wait() []string {
	select {
	case <-q.done:
	case <-q.trust.Done():
		select {
		case <-q.done:
		case <-time.After(probePatience - time.Since(q.began)):
		}
	}
	select {
	case <-q.done:
		return q.channels
	default:
		return nil
	}
}

// restoreTrust is called with p.mu held.
func (p *peer) restoreTrust() {
	if p.trust.Err() != nil {
		p.trust, p.distrust = context.WithCancel(p.ctx)
	}
}
