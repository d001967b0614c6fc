package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// A Target is a topic, or one of its channels.
type Target struct {
	Topic, Channel string
}

// Kind returns "topic" or "channel".
func (t Target) Kind() string {
	if t.Channel == "" {
		return "topic"
	}
	return "channel"
}

func (t Target) values() url.Values {
	values := make(url.Values)
	if t.Topic != "" {
		values.Set("topic", t.Topic)
	}
	if t.Channel != "" {
		values.Set("channel", t.Channel)
	}
	return values
}

// call returns a request for one of the routes under /topic or /channel.
func (t Target) call(method, route string) call {
	return call{method: method, path: "/" + t.Kind() + "/" + route, query: t.values()}
}

// An AccessError says that a node wants a secret, or a better one.
type AccessError struct{ *RequestError }

// accessError returns the first of errs that a secret could cure.
func accessError(errs []error) error {
	for _, err := range errs {
		failure, ok := errors.AsType[*RequestError](err)
		if ok && (failure.Reply.Status == http.StatusUnauthorized || failure.Reply.Code == "FORBIDDEN") {
			return AccessError{failure}
		}
	}
	return nil
}

// settleGuarded is settle for routes that nodes may guard. Want of a secret is
// never a mere warning: the caller can get one and try again.
func (q *Query) settleGuarded(kind string, errs []error) error {
	if err := accessError(errs); err != nil {
		return err
	}
	return q.settle(kind, errs)
}

func (q *Query) toLookupds(ctx context.Context, c call) []error {
	_, errs := each(q.sources.Lookupds, func(lookupd string) (any, error) { return nil, q.send(ctx, lookupd, c, nil) })
	return errs
}

func (q *Query) toNodes(ctx context.Context, nodes []Node, c call) []error {
	_, errs := each(nodes, func(node Node) (any, error) { return nil, q.sendGuarded(ctx, node, c, nil) })
	return errs
}

// Create creates a topic, and the channel if the target has one. With lookupds,
// a new topic reaches a node only when something is published to it there.
func (q *Query) Create(ctx context.Context, t Target) error {
	topic, channel := Target{Topic: t.Topic}.call(http.MethodPost, "create"), t.call(http.MethodPost, "create")
	if q.direct() {
		nodes, _ := q.Members(ctx)
		errs := q.toNodes(ctx, nodes, topic)
		if t.Channel != "" {
			errs = append(failed(errs), q.toNodes(ctx, succeeded(nodes, errs), channel)...)
		}
		return q.settleGuarded("nsqd", errs)
	}

	if err := q.settle("nsqlookupd", q.toLookupds(ctx, topic)); err != nil || t.Channel == "" {
		return err
	}
	errs := q.toLookupds(ctx, channel)
	nodes, err := q.Producers(ctx, t.Topic)
	if err != nil {
		return err
	}
	return q.settleGuarded("nsqlookupd", append(errs, q.toNodes(ctx, nodes, channel)...))
}

func failed(errs []error) []error {
	return slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
}

// Act does "pause", "unpause" or "empty" on each of the topic's producers.
func (q *Query) Act(ctx context.Context, t Target, action string) error {
	nodes, err := q.Producers(ctx, t.Topic)
	if err != nil {
		return err
	}
	return q.settleGuarded("nsqd", q.toNodes(ctx, nodes, t.call(http.MethodPost, action)))
}

// Delete deletes the target from the lookupds and then from its nodes.
func (q *Query) Delete(ctx context.Context, t Target) error {
	nodes, err := q.Producers(ctx, t.Topic)
	if err != nil {
		return err
	}
	nodes, silent, err := q.probe(ctx, nodes, t)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // stopping halfway would hide messages that nodes still hold
	c := t.call(http.MethodPost, "delete")
	errs := slices.Concat(q.toLookupds(ctx, c), silent, q.toNodes(ctx, nodes, c))
	if len(nodes)+len(silent) == 0 {
		return q.settle("nsqlookupd", errs)
	}
	return q.settleGuarded("nsqd", errs)
}

// Tombstone hides a node from the consumers of a topic, and deletes the topic there.
func (q *Query) Tombstone(ctx context.Context, topic string, node Node) error {
	t := Target{Topic: topic}
	_, silent, err := q.probe(ctx, []Node{node}, t)
	if err != nil {
		return err
	}
	hide := t.call(http.MethodPost, "tombstone")
	hide.query.Set("node", node.Name())
	errs := q.toLookupds(ctx, hide)
	if len(silent) == 0 {
		silent = []error{q.send(ctx, node.address(), call{path: "/info"}, nil)}
	}
	if err := q.settle("nsqd", silent); err != nil {
		return err
	}
	return q.settleGuarded("nsqd", append(errs, q.toNodes(ctx, []Node{node}, t.call(http.MethodPost, "delete"))...))
}

// probe fails if a node would refuse to delete the target, by reading a route
// that needs the same right. Lookupds take no secret: told first, they would
// forget a topic that its nodes then keep, and consumers could no longer find it.
// It also sorts out the nodes that do not answer, so that they are waited for once.
func (q *Query) probe(ctx context.Context, nodes []Node, t Target) (answering []Node, silent []error, err error) {
	errs := q.toNodes(ctx, nodes, t.call(http.MethodGet, "policy"))
	for i, err := range errs {
		if err != nil && replyOf(err).Status == 0 {
			silent = append(silent, err)
		} else {
			answering = append(answering, nodes[i])
		}
	}
	return answering, silent, accessError(errs)
}

// ErrUnsupported is returned when every node concerned lacks a route, as NSQ 1.3 does.
var ErrUnsupported = errors.New("not available on NSQ 1.3")

// settleAdded is settleGuarded for the routes that NSQ 1.3 lacks. Nodes that
// lack the route or the target are left out; if all do, that is the error.
func (q *Query) settleAdded(errs []error) error {
	unsupported := func(err error) bool { return replyOf(err).Code == "NOT_FOUND" }
	concerned := slices.DeleteFunc(slices.Clone(errs), unsupported)
	if len(errs) > 0 && len(concerned) == 0 {
		return ErrUnsupported
	}
	absent := func(err error) bool { return replyOf(err).Status == http.StatusNotFound }
	if present := slices.DeleteFunc(slices.Clone(concerned), absent); len(present) > 0 {
		concerned = present
	}
	return q.settleGuarded("nsqd", concerned)
}

// Publish publishes one message on a node.
func (q *Query) Publish(ctx context.Context, node Node, topic string, body []byte, delay time.Duration) error {
	c := call{method: http.MethodPost, path: "/pub", query: Target{Topic: topic}.values(), body: body}
	if delay > 0 {
		c.query.Set("defer", strconv.FormatInt(delay.Milliseconds(), 10))
	}
	return q.settleGuarded("nsqd", q.toNodes(ctx, []Node{node}, c))
}

// Drain starts or stops the draining of a node.
func (q *Query) Drain(ctx context.Context, node Node, on bool) error {
	errs := q.toNodes(ctx, []Node{node}, call{method: http.MethodPut, path: "/config/drain", body: fmt.Append(nil, on)})
	if replyOf(errs[0]).Code == "INVALID_OPTION" {
		return ErrUnsupported
	}
	return q.settleGuarded("nsqd", errs)
}
