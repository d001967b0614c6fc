package tcp

import (
	"encoding/binary"
	"io"
	"sync/atomic"
	"time"

	"nsq/internal/protocol"
	"nsq/nsqd/internal/broker"
)

const (
	// maxTargets bounds the topics that one connection remembers.
	maxTargets = 10_000

	// maxPendingBytes bounds the publishes that are put off. It matters under
	// compression, where one read can inflate to a great many.
	maxPendingBytes = 256 << 10
)

// A target is a topic that the connection has named in a publish.
type target struct {
	name      string
	topic     *broker.Topic // nil until it is needed
	published atomic.Int64
}

// pendingPublishes are PUBs, or DPUBs, that came in a row for one topic.
type pendingPublishes struct {
	command string
	target  *target
	batch   *broker.Batch // nil if there are none
	bytes   int
}

// target returns the topic that a publish names, or nil if the name is invalid.
func (c *conn) target(name []byte) *target {
	if t := c.publishes.target; t != nil && t.name == string(name) {
		return t
	}
	if t := c.targets[string(name)]; t != nil {
		return t
	}
	t := &target{name: string(name)}
	if !protocol.ValidName(t.name) {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.targets == nil || len(c.targets) == maxTargets {
		c.targets = map[string]*target{}
	}
	c.targets[t.name] = t
	return t
}

// pub reads a PUB or a DPUB, and leaves it pending.
func (c *conn) pub(command string, params [][]byte) error {
	t, delay, err := c.pubParams(command, params)
	if err != nil {
		return err
	}
	size, err := protocol.ReadSize(c.in)
	switch limit := c.server.cfg.MaxMsgSize; {
	case err != nil:
		return badMessage("%s failed to read message body size", command)
	case size <= 0:
		return badMessage("%s invalid message body size %d", command, size)
	case size > limit:
		return badMessage("%s message too big %d > %d", command, size, limit)
	}
	if err := c.session.CheckPublish(c.server.ctx, t.name); err != nil {
		if _, err := io.CopyN(io.Discard, c.in, size); err != nil {
			return badMessage("%s failed to read message body", command)
		}
		return authError(err, command, t.name, "")
	}

	// The batch is not pending while it has half a body, so it must have no
	// earlier message that is waiting for its answer.
	p := &c.publishes
	if p.batch == nil || p.target != t || p.command != command || p.bytes > maxPendingBytes || int(size) > len(c.in.unread) {
		if err := c.settle(); err != nil {
			return err
		}
	}
	batch := p.batch
	if batch == nil {
		batch, p.bytes = c.server.broker.NewBatch(), 0
	} else if !batch.Fits(int(size)) { // probably the rest of the input is more of the same
		buffered := len(c.in.unread)
		err = batch.Grow(buffered, 1+buffered/(int(size)+len("PUB t\nsize")))
	}
	var body []byte
	if err == nil {
		body, err = batch.Next(int(size), delay)
	}
	if err != nil {
		err = failed(command, err)
	} else if _, readErr := io.ReadFull(c.in, body); readErr != nil {
		err = badMessage("%s failed to read message body", command)
	}
	if err == nil {
		*p = pendingPublishes{command, t, batch, p.bytes + protocol.MessageHeaderSize + len(body)}
	} else if batch != p.batch {
		batch.Release()
	}
	return err
}

// readPUBs is the fast path for a pipeline. While the input starts with whole,
// valid PUBs like those that are pending, it adds them. It reports whether there
// were any.
func (c *conn) readPUBs() (found bool) {
	p := &c.publishes
	if p.batch == nil || p.command != "PUB" {
		return false
	}
	const prefix = "PUB "
	name := p.target.name
	for end := len(prefix) + len(name); p.bytes <= maxPendingBytes; found = true {
		rest := c.in.unread
		if len(rest) < end+len("\nsize") || string(rest[:len(prefix)]) != prefix || string(rest[len(prefix):end]) != name || rest[end] != '\n' {
			break
		}
		size, rest := int64(binary.BigEndian.Uint32(rest[end+1:])), rest[end+len("\nsize"):]
		if size == 0 || size > min(int64(len(rest)), c.server.cfg.MaxMsgSize) || !p.batch.Fits(int(size)) {
			break // pub makes room, or says what is wrong
		}
		p.batch.Add(rest[:size], 0)
		p.bytes, c.in.unread = p.bytes+protocol.MessageHeaderSize+int(size), rest[size:]
	}
	return found
}

func (c *conn) pubParams(command string, params [][]byte) (t *target, delay time.Duration, err error) {
	deferred := command == "DPUB"
	if len(params) < 1 || deferred && len(params) < 2 {
		return nil, 0, invalid("%s insufficient number of parameters", command)
	}
	t = c.target(params[0])
	if t == nil {
		return nil, 0, badTopic(command, params[0])
	}
	if !deferred {
		return t, 0, nil
	}
	ms, ok := protocol.ParseNumber(params[1])
	if !ok {
		return nil, 0, invalid("DPUB could not parse timeout %s", string(params[1]))
	}
	if limit := c.server.cfg.MaxDeferTimeout.Milliseconds(); ms > limit {
		return nil, 0, invalid("DPUB timeout %s out of range 0-%d", digits(params[1]), limit)
	}
	return t, time.Duration(ms) * time.Millisecond, nil
}

func (c *conn) publishPending() error {
	p := &c.publishes
	batch := p.batch
	if batch == nil {
		return nil
	}
	p.batch = nil
	defer batch.Release()
	queued, err := c.publish(p.target, batch, (*broker.Topic).PublishEach)
	if queued > 0 {
		c.reply(protocol.FrameResponse, protocol.OK, queued)
	}
	return failed(p.command, err)
}

func (c *conn) mpub(params [][]byte) error {
	if len(params) < 1 {
		return invalid("MPUB insufficient number of parameters")
	}
	t := c.target(params[0])
	if t == nil {
		return badTopic("E_BAD_TOPIC MPUB", params[0]) // NSQ 1.3 doubles the code
	}
	if err := c.session.CheckPublish(c.server.ctx, t.name); err != nil {
		return authError(err, "MPUB", t.name, "")
	}
	if err := c.resolve(t); err != nil {
		return failed("MPUB", err)
	}
	hint, err := c.bodySize("MPUB")
	if err != nil {
		return err
	}

	batch := c.server.broker.NewBatch()
	defer batch.Release()
	if count, peekErr := c.in.Peek(4); peekErr == nil {
		hint = min(hint, int(c.server.cfg.MaxMsgSize)) // no more on its word than a PUB gets
		err = batch.Grow(hint, int(min(binary.BigEndian.Uint32(count), uint32(hint/5))))
	}
	if cfg := &c.server.cfg; err == nil {
		err = protocol.ReadMPUB(c.in, cfg.MaxMsgSize, cfg.MaxBodySize, func(size int) ([]byte, error) { return batch.Next(size, 0) })
	}
	if err == nil {
		_, err = c.publish(t, batch, publishWhole)
	}
	if err == nil {
		c.respond(protocol.OK)
	}
	return failed("MPUB", err)
}

func publishWhole(t *broker.Topic, batch *broker.Batch) (queued int, err error) {
	if err := t.Publish(batch); err != nil {
		return 0, err
	}
	return batch.Len(), nil
}

// publish hands a batch to the target's topic, which it creates anew if it has
// been deleted since the last time.
func (c *conn) publish(t *target, batch *broker.Batch, how func(*broker.Topic, *broker.Batch) (int, error)) (queued int, err error) {
	if c.corked {
		c.flush() // deliveries must not wait for a sync
	}
	if err = c.resolve(t); err == nil {
		queued, err = how(t.topic, batch)
		t.published.Add(int64(queued))
	}
	return queued, err
}

func (c *conn) resolve(t *target) (err error) {
	if t.topic == nil || t.topic.Deleted() {
		t.topic, err = c.server.broker.Topic(t.name)
	}
	return err
}

// bodySize reads and checks the size before the body of an MPUB, IDENTIFY or AUTH.
func (c *conn) bodySize(command string) (int, error) {
	size, err := protocol.ReadSize(c.in)
	switch limit := c.server.cfg.MaxBodySize; {
	case err != nil:
		return 0, badBody("%s failed to read body size", command)
	case size <= 0:
		return 0, badBody("%s invalid body size %d", command, size)
	case size > limit:
		return 0, badBody("%s body too big %d > %d", command, size, limit)
	}
	return int(size), nil
}
