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
}

func (r *run) connectConsumers(ctx context.Context) ([]worker, error) {
	ctx, r.delivered = context.WithCancel(ctx)
	connect := r.connectRawConsumer
	if r.Client == GoNSQ {
		connect = r.connectGoConsumer
	}
	perChannel := r.Consumers
	if r.Slow {
		perChannel++
	}

	var workers []worker
	r.tallies = make([][]*payload.Tally, r.Topics*r.Channels)
	for i := range r.tallies {
		topic := i / r.Channels
		for consumer := range perChannel {
			tally := payload.NewTally(uint32(topic*r.perTopic()), r.perTopic())
			r.tallies[i] = append(r.tallies[i], tally)
			w, err := connect(ctx, subscription{r.topics[topic], Channel(i % r.Channels), consumer == r.Consumers, tally})
			if err != nil {
				return nil, err
			}
			workers = append(workers, w)
		}
	}
	return workers, nil
}

func (r *run) connectRawConsumer(ctx context.Context, s subscription) (worker, error) {
	c, err := wire.Dial(ctx, r.to.TCP, r.to.Options)
	if err != nil {
		return nil, err
	}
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
func (r *run) answerNext(c *wire.Conn, s subscription) error {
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

	requeued := 0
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
			requeued++
			continue
		}
		if err := s.tally.Mark(n); err != nil {
			return err
		}
		c.Finish(m)
	}

	if s.slow {
		time.Sleep(time.Duration(len(messages)) * slowPause)
	}
	if err := c.Flush(); err != nil {
		return err
	}
	r.answered(len(messages)-requeued, requeued)
	return nil
}
