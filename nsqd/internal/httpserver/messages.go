package httpserver

import (
	"cmp"
	"strconv"
	"strings"

	"nsq/internal/httpapi"
	"nsq/internal/protocol"
	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/policy"
)

const (
	defaultListLimit = 50
	maxListLimit     = 1000
)

type listing struct {
	Messages []listedMessage `json:"messages"`
	Next     string          `json:"next"`
}

type listedMessage struct {
	ID        string       `json:"id"`
	State     broker.State `json:"state"`
	Timestamp int64        `json:"timestamp"`
	Attempts  uint16       `json:"attempts"`
	Size      int          `json:"size"`
	Body      []byte       `json:"body"`
	Due       int64        `json:"due,omitempty"`
	Client    string       `json:"client,omitempty"`
}

func (k queueKind) listMessages(c call, q queue) error {
	query, err := k.parseListing(c.query)
	if err != nil {
		return err
	}
	page, err := q.List(query)
	if err != nil {
		return err
	}
	reply := listing{Messages: make([]listedMessage, len(page.Messages))}
	for i, m := range page.Messages {
		reply.Messages[i] = listedMessage{m.ID.String(), m.State, m.Timestamp, m.Attempts, m.Size, m.Body, m.Due, m.Client}
	}
	if page.Next != 0 {
		reply.Next = strconv.FormatUint(page.Next, 10)
	}
	return httpapi.JSON(c.w, reply)
}

// parseListing takes an empty parameter for an absent one, as forms send them.
func (k queueKind) parseListing(q httpapi.Query) (query broker.Query, err error) {
	get := func(name string) string {
		value, _ := q.Get(name)
		return value
	}
	query.State = cmp.Or(broker.State(get("state")), broker.Ready)
	switch query.State {
	case broker.Ready:
	case broker.InFlight, broker.Deferred, broker.Dead:
		if k.target == policy.ForTopic {
			return query, invalidArg("state", get("state"), "ready: only channels have the other states")
		}
	default:
		return query, invalidArg("state", get("state"), "ready, in_flight, deferred or dead")
	}
	query.Limit, err = strconv.Atoi(cmp.Or(get("limit"), strconv.Itoa(defaultListLimit)))
	if err != nil || query.Limit < 1 || query.Limit > maxListLimit {
		return query, invalidArg("limit", get("limit"), "1 to "+strconv.Itoa(maxListLimit))
	}
	if query.After, err = strconv.ParseUint(cmp.Or(get("after"), "0"), 10, 64); err != nil {
		return query, invalidArg("after", get("after"), "the next of an earlier reply")
	}
	if text := get("contains"); text != "" {
		query.Contains = []byte(text)
	}
	if get("id") != "" {
		query.ID = new(protocol.ID)
		*query.ID, err = messageID(q)
	}
	return query, err
}

func messageID(q httpapi.Query) (protocol.ID, error) {
	text, err := q.Require("id")
	if err != nil {
		return 0, err
	}
	id, ok := protocol.ParseID([]byte(strings.ToLower(text)))
	if !ok {
		return 0, invalidArg("id", text, "16 hexadecimal digits")
	}
	return id, nil
}

func invalidArg(name, value, want string) error {
	return httpapi.BadRequest("INVALID_ARG_"+strings.ToUpper(name)).Detailf("%s is %.32q, but must be %s.", name, value, want)
}

// onMessage returns a handler that applies action to one message of a channel.
func (s *server) onMessage(action func(*broker.Channel, protocol.ID) error) httpapi.Handler {
	return withCall(func(c call) error {
		channel, err := s.findChannel(c.query)
		if err != nil {
			return err
		}
		id, err := messageID(c.query)
		if err != nil {
			return err
		}
		return c.done(action(channel, id))
	})
}

// onDead returns a handler that applies action to a channel's dead messages.
func (s *server) onDead(action func(*broker.Channel) (int, error)) httpapi.Handler {
	return withCall(func(c call) error {
		channel, err := s.findChannel(c.query)
		if err != nil {
			return err
		}
		count, err := action(channel)
		if err != nil {
			return err
		}
		return httpapi.JSON(c.w, map[string]int{"count": count})
	})
}
