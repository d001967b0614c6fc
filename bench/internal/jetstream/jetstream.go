// Package jetstream drives a load.Flow through NATS JetStream 2.14 or later,
// with the same bodies, checks and clock as through nsqd. A topic becomes a
// stream on file storage, and a channel a durable consumer on one connection.
package jetstream

import (
	"context"
	"errors"
	"fmt"

	"nsq/bench/internal/load"
	"nsq/bench/internal/payload"
)

// Settings are the choices in which JetStream can trade away what NSQ's
// protocol or our promises always give.
type Settings struct {
	WriteFirst bool // write a message before acknowledging it, and not in the background
	AckEach    bool // acknowledge each message, and not all up to one
}

// A Stream is the load.Broker of one flow.
type Stream struct {
	flow load.Flow
	Settings
	addr   string
	bodies *payload.Bodies
}

const (
	subject = "t"
	// maxAckPending is high enough never to be what limits a consumer.
	maxAckPending = 20_000
)

// Create makes the stream and its consumers.
func Create(ctx context.Context, addr string, f load.Flow, settings Settings) (*Stream, error) {
	s := &Stream{flow: f.Complete(), Settings: settings, addr: addr, bodies: f.Bodies()}
	if s.flow.Topics > 1 || s.flow.Consumers > 1 {
		return nil, errors.New("a flow through JetStream has one topic, and one consumer on each channel")
	}
	persist, acks := "async", "all"
	if s.WriteFirst {
		persist = "default"
	}
	if s.AckEach {
		acks = "explicit"
	}

	c, err := dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	c.subscribe("api")
	c.publish([]byte("$JS.API.STREAM.CREATE.s"), []byte("api"), fmt.Appendf(nil,
		`{"name":"s","subjects":[%q],"storage":"file","persist_mode":%q,"allow_batched":true}`, subject, persist))
	for i := 0; ; i++ {
		if err := c.flush(); err != nil {
			return nil, err
		}
		if _, err := c.acknowledgement(); err != nil || i == s.flow.Channels {
			return s, err
		}
		name := load.Channel(i)
		c.publish([]byte("$JS.API.CONSUMER.CREATE.s."+name), []byte("api"), fmt.Appendf(nil,
			`{"stream_name":"s","config":{"durable_name":%q,"deliver_subject":%[1]q,"ack_policy":%q,"max_ack_pending":%d,"ack_wait":60000000000}}`,
			name, acks, maxAckPending))
	}
}
