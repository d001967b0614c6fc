package load

import (
	"context"
	"math/rand/v2"
	"time"

	"nsq/bench/internal/payload"
	"nsq/bench/internal/wire"
)

// A slow consumer holds few messages, and takes this long over each.
const (
	slowRDY   = 10
	slowPause = 2 * time.Millisecond
)

// A subscription is one consumer's place in the flow.
type subscription struct {
	topic, channel string
	slow           bool
	tally          *payload.Tally
	finished       []uint32 // in one read
}

func (r *run) connectConsumers(ctx context.Context) ([]Worker, error) {
	ctx, r.delivered = context.WithCancel(ctx)
	connect := r.connectRawConsumer
	if r.to.Broker != nil {
		connect = r.connectBrokerConsumer
	} else if r.Client == GoNSQ {
		connect = r.connectGoConsumer
	}
	perChannel := r.Consumers
	if r.Slow {
		perChannel++
	}

	var workers []Worker
	for i := range r.Topics * r.Channels {
		topic := i / r.Channels
		tally := payload.NewTally(uint32(topic*r.perTopic()), r.perTopic())
		r.tallies = append(r.tallies, tally)
		for consumer := range perChannel {
			w, err := connect(ctx, &subscription{topic: r.topics[topic], channel: Channel(i % r.Channels), slow: consumer == r.Consumers, tally: tally})
			if err != nil {
				return nil, err
			}
			workers = append(workers, w)
		}
	}
	return workers, nil
}

func (r *run) connectRawConsumer(ctx context.Context, s *subscription) (Worker, error) {
	c, err := wire.Dial(ctx, r.to.TCP, r.to.Options)
	if err != nil {
		return nil, err
	}
	r.consumers = append(r.consumers, c)
	rdy := r.RDY
	if s.slow {
		rdy = min(rdy, slowRDY)
	}
	return func() error {
		err := c.Ready(rdy)
		for err == nil {
			err = r.answerNext(c, s)
		}
		if ctx.Err() != nil {
			return nil // the run is over, and closed the connection
		}
		return err
	}, c.Subscribe(s.topic, s.channel)
}

// answerNext checks and answers the messages that one read brings.
func (r *run) answerNext(c *wire.Conn, s *subscription) error {
	messages, err := c.Receive()
	if err != nil {
		return err
	}
	var received time.Duration
	if r.latencies != nil {
		received = time.Since(r.start)
	}
	if r.Shuffle {
		rand.Shuffle(len(messages), func(i, j int) { messages[i], messages[j] = messages[j], messages[i] })
	}

	s.finished = s.finished[:0]
	for _, m := range messages {
		n, err := r.bodies.Verify(m.Body())
		if err != nil {
			return err
		}
		first := m.Attempts() == 1
		if first && int(n) < len(r.latencies) {
			r.latencies[n] = received - r.due(int(n)/r.Batch)
		}
		if first && chosen(n, r.Requeued) {
			c.Requeue(m, r.Delay)
			continue
		}
		c.Finish(m)
		s.finished = append(s.finished, n)
	}
	if err := s.tally.Mark(s.finished...); err != nil {
		return err
	}

	if s.slow {
		time.Sleep(time.Duration(len(messages)) * slowPause)
	}
	if err := c.Flush(); err != nil {
		return err
	}
	r.answered(len(s.finished), len(messages)-len(s.finished))
	return nil
}
