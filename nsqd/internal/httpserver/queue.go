package httpserver

import (
	"io"
	"net/http"

	"nsq/internal/httpapi"
	"nsq/internal/protocol"
	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/policy"
)

const maxPolicyBytes = 4 << 10

// A queue is a topic or a channel.
type queue interface {
	SetPaused(bool) error
	Empty() error
	Delete() error
	Policy() (broker.Policy, broker.PolicySource)
	SetPolicy(*broker.Policy) error
	List(broker.Query) (broker.Page, error)
}

// A finder returns the queue that a query names.
type finder func(httpapi.Query) (queue, error)

// A queueKind describes the routes that topics and channels both have.
type queueKind struct {
	path   string
	target policy.Target
	find   finder

	// findValid is for /topic/empty, which alone tells an invalid name from an
	// unknown one.
	findValid finder
}

func (s *server) topics() queueKind {
	by := func(nameIn func(httpapi.Query) (string, error)) finder {
		return func(q httpapi.Query) (queue, error) {
			name, err := nameIn(q)
			if err != nil {
				return nil, err
			}
			return s.Broker.FindTopic(name)
		}
	}
	anyTopic := func(q httpapi.Query) (string, error) { return q.Require("topic") }
	return queueKind{"/topic", policy.ForTopic, by(anyTopic), by(validTopic)}
}

func (s *server) channels() queueKind {
	find := func(q httpapi.Query) (queue, error) { return s.findChannel(q) }
	return queueKind{"/channel", policy.ForChannel, find, find}
}

func (k queueKind) routes() []httpapi.Route {
	return []httpapi.Route{
		httpapi.Post(k.path+"/empty", k.findValid.do(queue.Empty)),
		httpapi.Post(k.path+"/delete", k.find.do(queue.Delete)),
		httpapi.Post(k.path+"/pause", k.find.do(func(q queue) error { return q.SetPaused(true) })),
		httpapi.Post(k.path+"/unpause", k.find.do(func(q queue) error { return q.SetPaused(false) })),
		httpapi.Get(k.path+"/messages", explained(k.find.serve(k.listMessages))),
		httpapi.Get(k.path+"/policy", explained(k.find.serve(getPolicy))),
		httpapi.Put(k.path+"/policy", explained(k.find.serve(k.putPolicy))),
		{Method: http.MethodDelete, Path: k.path + "/policy", Handler: explained(k.find.serve(deletePolicy))},
	}
}

// A call is a request whose query is well formed.
type call struct {
	w     http.ResponseWriter
	body  io.Reader
	query httpapi.Query
}

func withCall(h func(call) error) httpapi.Handler {
	return httpapi.WithQuery(func(w http.ResponseWriter, r *http.Request, q httpapi.Query) error { return h(call{w, r.Body, q}) })
}

// done ends a call that has nothing to report.
func (c call) done(err error) error {
	if err != nil {
		return err
	}
	return httpapi.Empty(c.w)
}

// serve returns a handler that passes the queue to h.
func (find finder) serve(h func(call, queue) error) httpapi.Handler {
	return withCall(func(c call) error {
		q, err := find(c.query)
		if err != nil {
			return err
		}
		return h(c, q)
	})
}

// do returns a handler that applies action to the queue.
func (find finder) do(action func(queue) error) httpapi.Handler {
	return find.serve(func(c call, q queue) error { return c.done(action(q)) })
}

func (s *server) createTopic(c call) error {
	name, err := validTopic(c.query)
	if err == nil {
		_, err = s.Broker.Topic(name)
	}
	return c.done(err)
}

func (s *server) createChannel(c call) error {
	topic, name, err := s.parentOf(c.query)
	if err == nil {
		_, err = topic.Channel(name)
	}
	return c.done(err)
}

func validTopic(q httpapi.Query) (string, error) {
	name, err := q.Require("topic")
	if err == nil && !protocol.ValidName(name) {
		return "", errInvalidTopic
	}
	return name, err
}

// parentOf returns the topic that a query names, and the channel's name.
func (s *server) parentOf(q httpapi.Query) (*broker.Topic, string, error) {
	topicName, channelName, err := q.TopicAndChannel()
	if err != nil {
		return nil, "", err
	}
	topic, err := s.Broker.FindTopic(topicName)
	return topic, channelName, err
}

func (s *server) findChannel(q httpapi.Query) (*broker.Channel, error) {
	topic, name, err := s.parentOf(q)
	if err != nil {
		return nil, err
	}
	return topic.FindChannel(name)
}

func getPolicy(c call, q queue) error { return httpapi.JSON(c.w, policy.NewReport(q.Policy())) }

func (k queueKind) putPolicy(c call, q queue) error {
	data, err := io.ReadAll(io.LimitReader(c.body, maxPolicyBytes+1))
	if err != nil {
		return unreadable(err)
	}
	if len(data) > maxPolicyBytes {
		return errBodyTooBig.Detailf("A policy has at most %d bytes.", maxPolicyBytes)
	}
	p, err := policy.ParseJSON(data, k.target)
	if err != nil {
		return errInvalidPolicy.Detailf("The policy is unchanged: %v.", err)
	}
	if err := q.SetPolicy(&p); err != nil {
		return err
	}
	return getPolicy(c, q)
}

func deletePolicy(c call, q queue) error {
	if err := q.SetPolicy(nil); err != nil {
		return err
	}
	return getPolicy(c, q)
}
