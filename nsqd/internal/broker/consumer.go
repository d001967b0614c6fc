package broker

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"nsq/internal/protocol"
)

// A Sink is a consumer's connection. Its methods are called under the channel's
// lock, so they must neither block nor call the broker.
type Sink interface {
	// Wake asks for a call of Take. It is called again if the urgency rises.
	Wake(Urgency)
	// Close ends the connection, because the channel is gone.
	Close()
	// RemoteAddr says who has a message.
	RemoteAddr() string
}

// A Locality is how near a consumer is. Nearer ones are served first.
type Locality int

// The localities.
const (
	Global Locality = iota
	SameRegion
	SameZone
	localities
)

// A Subscription describes a consumer.
type Subscription struct {
	Sink       Sink
	MsgTimeout time.Duration
	SampleRate int // in percent; 0 for every message
	Locality   Locality
}

// A Consumer is one subscriber of a channel.
type Consumer struct {
	channel    *Channel
	address    string
	msgTimeout time.Duration
	sampleRate int
	locality   Locality

	// The channel's lock guards the rest.
	sink     Sink // nil once closed
	limit    uint64
	inFlight uint64
	grant    uint64  // waiting messages that are set aside for it
	told     Urgency // what the sink knows of the grant
	listed   bool    // it is in Channel.ready
	blocked  bool

	messageCount, finishCount, requeueCount, timeoutCount int64
}

// Subscribe adds a consumer, with RDY 0. It creates the topic and the channel,
// whose names must be valid, if need be.
func (b *Broker) Subscribe(topic, channel string, sub Subscription) (c *Consumer, err error) {
	for range 8 { // an ephemeral topic can go between the two steps
		var t *Topic
		if t, err = b.Topic(topic); err != nil {
			return nil, err
		}
		if c, err = t.subscribe(channel, sub); !errors.Is(err, ErrExiting) {
			break
		}
	}
	return c, err
}

func (t *Topic) subscribe(name string, sub Subscription) (*Consumer, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ch, err := t.channel(name)
	if err != nil {
		return nil, err
	}
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if limit := t.broker.cfg.MaxChannelConsumers; limit > 0 && len(ch.consumers) >= limit {
		return nil, fmt.Errorf("consumers for %s:%s exceeds limit of %d", t.name, name, limit)
	}
	c := &Consumer{
		channel: ch, sink: sub.Sink, address: sub.Sink.RemoteAddr(),
		msgTimeout: sub.MsgTimeout, sampleRate: sub.SampleRate, locality: sub.Locality,
	}
	ch.consumers = append(ch.consumers, c)
	ch.consuming.Store(true)
	return c, nil
}

// Close removes the consumer. Its messages stay in flight until their deadlines,
// unless the broker is set to requeue them.
func (c *Consumer) Close() {
	ch := c.channel
	ch.mu.Lock()
	c.sink, c.limit = nil, 0
	ch.revoke(c)
	ch.consumers = slices.DeleteFunc(ch.consumers, func(other *Consumer) bool { return other == c })
	if list := &ch.ready[c.locality]; c.listed {
		list.Remove(slices.Index(list.Items(), c))
	}
	if b := ch.topic.broker; b.cfg.RequeueOnDisconnect && c.inFlight > 0 && !b.stopping.Load() {
		for _, r := range slices.Collect(ch.inFlight.heap.All()) {
			if r.owner == c {
				ch.recall(r)
			}
		}
	}
	last := len(ch.consumers) == 0
	ch.consuming.Store(!last)
	ch.changed()
	ch.mu.Unlock()
	if last && ch.ephemeral {
		// Nothing is stored of an ephemeral channel, so this cannot fail.
		ch.topic.deleteChannelIf(ch, func() bool { return !ch.consuming.Load() })
	}
}

// recall puts a whole run back.
func (ch *Channel) recall(r *run) {
	for s := range r.numbers() {
		ch.putBack(s.Lo, s.Hi, r.attempts, 0)
	}
	owner := r.owner
	ch.inFlight.take(r, r.live)
	ch.enlist(owner)
}

// unlock ends a change that may have given the consumer room.
func (c *Consumer) unlock() {
	c.channel.enlist(c)
	c.channel.changed()
	c.channel.mu.Unlock()
}

// SetReady sets how many messages the consumer may have in flight.
func (c *Consumer) SetReady(n int) {
	c.channel.mu.Lock()
	defer c.unlock()
	c.limit = uint64(n)
	c.channel.revoke(c)
}

// SetBlocked says whether the connection is unable to send. Meanwhile no
// message is set aside for it.
func (c *Consumer) SetBlocked(blocked bool) {
	c.channel.mu.Lock()
	defer c.unlock()
	c.blocked = blocked
	c.channel.revoke(c)
}

// Finish ends the messages with those IDs. It stops at the first that the
// consumer does not have in flight, and returns how many it ended.
func (c *Consumer) Finish(ids []protocol.ID) (n int, err error) {
	ch := c.channel
	ch.mu.Lock()
	defer c.unlock()
	var lo, hi uint64 // numbers that are out of flight, and not finished yet
	for n < len(ids) {
		var r *run
		if r, err = ch.inFlight.find(ids[n], c); err != nil {
			break
		}
		var mask uint64
		for ; n < len(ids) && r.has(ids[n]) && mask&bitOf(ids[n]) == 0; n++ {
			mask |= bitOf(ids[n])
			if number := r.number(ids[n]); number != hi {
				ch.finish(lo, hi)
				lo, hi = number, number
			}
			hi++
		}
		ch.observeLatency(r.published, bits.OnesCount64(mask))
		ch.inFlight.take(r, mask)
	}
	ch.finish(lo, hi)
	c.finishCount += int64(n)
	ch.counts.FinishCount += int64(n)
	return n, err
}

// Slack returns how many FINs can be left unread without holding the consumer
// up: an eighth of its RDY, or more if it has room to spare.
func (c *Consumer) Slack() int {
	c.channel.mu.Lock()
	defer c.channel.mu.Unlock()
	return int(min(c.inFlight, max(c.limit/8, c.room()/2)))
}

// Requeue puts a message back, to be delivered again after the delay.
func (c *Consumer) Requeue(id protocol.ID, delay time.Duration) error {
	ch := c.channel
	ch.mu.Lock()
	defer c.unlock()
	r, err := ch.inFlight.find(id, c)
	if err != nil {
		return err
	}
	var due int64
	if delay > 0 {
		due = ceilMs(deadline(ch.topic.broker.now(), delay))
	}
	ch.putBack(r.number(id), r.number(id)+1, r.attempts, due)
	ch.inFlight.take(r, bitOf(id))
	c.requeueCount++
	ch.counts.RequeueCount++
	return nil
}

// Touch gives the consumer its whole time-out again for a message, up to the
// limit for one delivery.
func (c *Consumer) Touch(id protocol.ID) error {
	ch, b := c.channel, c.channel.topic.broker
	ch.mu.Lock()
	defer c.unlock()
	r, err := ch.inFlight.find(id, c)
	if err != nil {
		return err
	}
	d, number := r.delivery, r.number(id)
	ch.inFlight.take(r, bitOf(id))
	ch.inFlight.add(d, min(deadline(b.now(), c.msgTimeout), deadline(d.started, b.cfg.MaxMsgTimeout)), number, id, 1)
	return nil
}
