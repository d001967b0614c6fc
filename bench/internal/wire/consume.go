package wire

import (
	"bytes"
	"fmt"
	"time"

	"nsq/internal/protocol"
)

// Subscribe joins a channel. Nothing is delivered before Ready.
func (c *Conn) Subscribe(topic, channel string) error {
	_, err := c.Call(fmt.Appendf(nil, "SUB %s %s\n", topic, channel))
	return err
}

// Ready sets how many messages may be in flight.
func (c *Conn) Ready(count int) error {
	return c.Send(fmt.Appendf(nil, "RDY %d\n", count))
}

// Receive waits for a message, and returns all that came with it. They point
// into the connection's buffer until the next call. Replies are skipped.
func (c *Conn) Receive() ([]protocol.Message, error) {
	c.messages = c.messages[:0]
	for len(c.messages) == 0 || c.hasFrame() {
		f, err := c.next()
		switch {
		case err != nil:
			return nil, err
		case f.kind() == protocol.FrameMessage && protocol.Message(f).Whole():
			c.messages = append(c.messages, protocol.Message(f))
		case f.kind() != protocol.FrameResponse && f.kind() != protocol.FrameError: // the barrier's
			return nil, fmt.Errorf("got %.40q in place of a message", f.data())
		}
	}
	return c.messages, nil
}

// Finish queues a FIN for Flush.
func (c *Conn) Finish(m protocol.Message) {
	c.answers = append(append(append(c.answers, "FIN "...), idText(m)...), '\n')
}

// Requeue queues a REQ for Flush.
func (c *Conn) Requeue(m protocol.Message, delay time.Duration) {
	c.answers = appendDelay(append(append(c.answers, "REQ "...), idText(m)...), delay)
}

func idText(m protocol.Message) []byte {
	return m[protocol.MessageHeaderSize-protocol.IDSize : protocol.MessageHeaderSize]
}

// Flush sends the queued FINs and REQs in one write.
func (c *Conn) Flush() error {
	answers := c.answers
	c.answers = answers[:0]
	return c.Send(answers)
}

// Barrier has Receive call passed once nsqd has handled every command sent so
// far. FIN and REQ have no reply, so it follows them with a command that nsqd
// refuses without closing the connection.
func (c *Conn) Barrier(passed func()) error {
	c.barrier.Store(&passed)
	return c.Send([]byte("TOUCH ffffffffffffffff\n"))
}

func (c *Conn) passesBarrier(refusal frame) bool {
	if !bytes.HasPrefix(refusal.data(), []byte("E_TOUCH_FAILED")) {
		return false
	}
	passed := c.barrier.Swap(nil)
	if passed != nil {
		(*passed)()
	}
	return passed != nil
}

// FinishNext finishes what one Receive brings, unseen, and returns how many.
func (c *Conn) FinishNext() (int, error) {
	messages, err := c.Receive()
	if err != nil {
		return 0, err
	}
	for _, m := range messages {
		c.Finish(m)
	}
	return len(messages), c.Flush()
}
