package tcp

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"nsq/internal/protocol"
	"nsq/nsqd/internal/broker"
)

func (c *conn) sub(params [][]byte) error {
	switch {
	case c.phase != phaseNew:
		return wrongPhase("SUB")
	case c.settings.heartbeat == 0:
		return invalid("cannot SUB with heartbeats disabled")
	case len(params) < 2:
		return invalid("SUB insufficient number of parameters")
	}
	topic, channel := string(params[0]), string(params[1])
	if !protocol.ValidName(topic) {
		return badTopic("SUB", params[0])
	}
	if !protocol.ValidName(channel) {
		return protocol.Errorf("E_BAD_CHANNEL", "SUB channel name %q is not valid", channel)
	}
	if err := c.session.CheckSubscribe(c.server.ctx, topic, channel); err != nil {
		return authError(err, "SUB", topic, channel)
	}
	consumer, err := c.server.broker.Subscribe(topic, channel, broker.Subscription{
		Sink: c, MsgTimeout: c.settings.msgTimeout, SampleRate: c.settings.sampleRate, Locality: c.locality(),
	})
	if err != nil {
		return failed("SUB", err)
	}
	c.out.mu.Lock()
	c.out.consumer = consumer
	if c.settings.outputBufferSize > 1 {
		c.out.maxGather = cmp.Or(c.settings.outputBufferTimeout, defaultMaxGather)
	}
	c.out.mu.Unlock()
	c.mu.Lock()
	c.phase, c.consumer = phaseSubscribed, consumer
	c.mu.Unlock()
	c.respond(protocol.OK)
	return nil
}

func (c *conn) locality() broker.Locality {
	cfg, client := &c.server.cfg, &c.settings
	switch {
	case !cfg.TopologyAware || !client.identified:
		return broker.Global
	case client.zone == cfg.Zone && cfg.Zone != "":
		return broker.SameZone
	case client.region == cfg.Region && cfg.Region != "":
		return broker.SameRegion
	}
	return broker.Global
}

func (c *conn) rdy(params [][]byte) error {
	switch c.phase {
	case phaseClosing:
		return nil
	case phaseNew:
		return wrongPhase("RDY")
	}
	count := int64(1)
	if len(params) > 0 {
		var ok bool
		if count, ok = protocol.ParseNumber(params[0]); !ok {
			return invalid("RDY could not parse count %s", string(params[0]))
		}
		if limit := c.server.cfg.MaxRdyCount; count > int64(limit) {
			return invalid("RDY count %s out of range 0-%d", digits(params[0]), limit)
		}
	}
	c.cork()
	c.consumer.SetReady(int(count))
	return nil
}

func (c *conn) cls() error {
	if c.phase != phaseSubscribed {
		return wrongPhase("CLS")
	}
	c.consumer.SetReady(0)
	c.mu.Lock()
	c.phase = phaseClosing
	c.mu.Unlock()
	c.respond(protocol.CloseWait)
	return nil
}

// pendingFINs are FINs that came in a row, to be run under one hold of the lock.
type pendingFINs struct {
	ids [512]protocol.ID
	n   int
}

var finLists = sync.Pool{New: func() any { return new(pendingFINs) }}

const finSize = len("FIN \n") + protocol.IDSize

// readFINs is the fast path for the most frequent command. It takes the plainly
// written FINs at the front of the input, and reports whether there were any.
func (c *conn) readFINs() bool {
	const prefix, size = "FIN ", finSize
	if c.consumer == nil || c.publishes.batch != nil {
		return false
	}
	rest := c.in.unread
	for ; len(rest) >= size && string(rest[:len(prefix)]) == prefix && rest[size-1] == '\n'; rest = rest[size:] {
		id, ok := protocol.ParseID(rest[len(prefix) : size-1])
		if !ok {
			break
		}
		c.finishLater(id)
	}
	found := len(rest) < len(c.in.unread)
	c.in.unread = rest
	return found
}

func (c *conn) finishLater(id protocol.ID) {
	if c.fins == nil {
		c.fins = finLists.Get().(*pendingFINs)
	}
	f := c.fins
	f.ids[f.n] = id
	f.n++
	if f.n == len(f.ids) {
		c.finishPending()
	}
}

func (c *conn) finishPending() {
	f := c.fins
	if f == nil {
		return
	}
	c.cork()
	for ids := f.ids[:f.n]; len(ids) > 0; {
		n, err := c.consumer.Finish(ids)
		if err != nil {
			c.refuse("FIN", ids[n].String(), err)
			n++
		}
		ids = ids[n:]
	}
	c.trickle.fins += f.n
	c.fins, f.n = nil, 0
	finLists.Put(f)
}

// refuse answers with one of the three errors that leave the connection open.
func (c *conn) refuse(command, id string, err error) {
	c.reply(protocol.FrameError, fmt.Sprintf("E_%s_FAILED %[1]s %s failed %v", command, id, err), 1)
}

// checkMessageParams checks the start of a FIN, REQ or TOUCH.
func (c *conn) checkMessageParams(command string, params [][]byte, count int) error {
	switch {
	case c.phase == phaseNew:
		return wrongPhase(command)
	case len(params) < count:
		return invalid("%s insufficient number of params", command)
	case len(params[0]) != protocol.IDSize:
		return invalid("invalid message ID")
	}
	return nil
}

// withID calls do with a message's ID. One that is not hex is not in flight.
func (c *conn) withID(command string, text []byte, do func(protocol.ID) error) {
	err := broker.ErrNotInFlight
	if id, ok := protocol.ParseID(text); ok {
		c.cork()
		err = do(id)
	}
	if err != nil {
		c.refuse(command, string(text), err)
	}
}

func (c *conn) fin(params [][]byte) error {
	if err := c.checkMessageParams("FIN", params, 1); err != nil {
		return err
	}
	c.withID("FIN", params[0], func(id protocol.ID) error {
		c.finishLater(id)
		return nil
	})
	return nil
}

func (c *conn) req(params [][]byte) error {
	if err := c.checkMessageParams("REQ", params, 2); err != nil {
		return err
	}
	ms, ok := protocol.ParseNumber(params[1])
	if !ok {
		return invalid("REQ could not parse timeout %s", string(params[1]))
	}
	delay := c.server.cfg.MaxReqTimeout
	if ms <= delay.Milliseconds() {
		delay = time.Duration(ms) * time.Millisecond
	}
	c.withID("REQ", params[0], func(id protocol.ID) error { return c.consumer.Requeue(id, delay) })
	return nil
}

func (c *conn) touch(params [][]byte) error {
	if err := c.checkMessageParams("TOUCH", params, 1); err != nil {
		return err
	}
	c.withID("TOUCH", params[0], c.consumer.Touch)
	return nil
}
