package jetstream

import (
	"context"

	"nsq/bench/internal/load"
)

// Consumer implements load.Broker.
func (s *Stream) Consumer(ctx context.Context, channel string, finished func([]uint32) error) (load.Worker, error) {
	c, err := dial(ctx, s.addr)
	return func() error { return s.consume(c, channel, finished) }, err
}

func (s *Stream) consume(c *conn, channel string, finished func([]uint32) error) error {
	c.subscribe(channel)
	if err := c.flush(); err != nil {
		return err
	}
	var numbers []uint32
	for left := s.flow.Messages; left > 0; left -= len(numbers) {
		for numbers = numbers[:0]; len(numbers) == 0 || c.r.Buffered() > 0 && len(numbers) < min(left, maxAckPending/8); {
			body, err := c.next()
			if err != nil {
				return err
			}
			n, err := s.bodies.Verify(body)
			if err != nil {
				return err
			}
			numbers = append(numbers, n)
			if s.AckEach {
				c.publish(c.reply, nil, nil)
			}
		}
		if !s.AckEach {
			c.publish(c.reply, nil, nil)
		}
		if err := c.flush(); err != nil {
			return err
		}
		if err := finished(numbers); err != nil {
			return err
		}
	}
	return nil
}
