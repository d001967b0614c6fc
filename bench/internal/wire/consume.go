package wire

import (
	"encoding/binary"
	"fmt"
	"time"

	"nsq/internal/protocol"
)

// Offsets in a message.
const (
	attemptsOffset = 8
	idOffset       = 10
	bodyOffset     = 26
)

// A Message points into its connection's buffer, and is valid until the next
// Receive.
type Message []byte

// Attempts is 1 on the first delivery.
func (m Message) Attempts() int { return int(binary.BigEndian.Uint16(m[attemptsOffset:])) }

// Body is what was published.
func (m Message) Body() []byte { return m[bodyOffset:] }

// Subscribe joins a channel. Nothing is delivered before Ready.
func (c *Conn) Subscribe(topic, channel string) error {
	_, err := c.Call(fmt.Appendf(nil, "SUB %s %s\n", topic, channel))
	return err
}

// Ready sets how many messages may be in flight.
func (c *Conn) Ready(count int) error {
	return c.Send(fmt.Appendf(nil, "RDY %d\n", count))
}

// Receive waits for a message, and returns all that came with it. It skips
// replies.
func (c *Conn) Receive() ([]Message, error) {
	c.messages = c.messages[:0]
	for len(c.messages) == 0 || c.hasFrame() {
		kind, data, err := c.frame()
		switch {
		case err != nil:
			return nil, err
		case kind == protocol.FrameMessage && len(data) > bodyOffset:
			c.messages = append(c.messages, data)
		case kind != protocol.FrameResponse:
			return nil, fmt.Errorf("got %.40q in place of a message", data)
		}
	}
	return c.messages, nil
}

// Finish queues a FIN for Flush.
func (c *Conn) Finish(m Message) {
	c.answers = append(append(append(c.answers, "FIN "...), m[idOffset:bodyOffset]...), '\n')
}

// Requeue queues a REQ for Flush.
func (c *Conn) Requeue(m Message, delay time.Duration) {
	c.answers = appendDelay(append(append(c.answers, "REQ "...), m[idOffset:bodyOffset]...), delay)
}

// Flush sends the queued FINs and REQs in one write.
func (c *Conn) Flush() error {
	answers := c.answers
	c.answers = answers[:0]
	return c.Send(answers)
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
