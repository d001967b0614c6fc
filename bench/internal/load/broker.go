package load

import "context"

// A Broker connects a flow with one topic to a product that is not NSQ. The
// flow's clock, checks and watchdog are then the same as for nsqd. Connections
// are closed when their context ends.
type Broker interface {
	// Publisher's worker publishes count messages from number first on, and
	// reports how many more are acknowledged as it goes.
	Publisher(ctx context.Context, first uint32, count int, acknowledged func(int)) (Worker, error)
	// Consumer's worker takes all of a channel's messages, and reports their
	// numbers once it has sent their acknowledgements.
	Consumer(ctx context.Context, channel string, finished func([]uint32) error) (Worker, error)
}

func (r *run) connectBrokerPublisher(ctx context.Context, i int) (Worker, error) {
	first, end := r.Messages*i/r.Publishers, r.Messages*(i+1)/r.Publishers
	return r.to.Broker.Publisher(ctx, uint32(first), end-first, func(n int) { r.claimed.Add(int64(n)) })
}

func (r *run) connectBrokerConsumer(ctx context.Context, s *subscription) (Worker, error) {
	return r.to.Broker.Consumer(ctx, s.channel, func(numbers []uint32) error {
		err := s.tally.Mark(numbers...)
		if err == nil {
			r.answered(len(numbers), 0)
		}
		return err
	})
}
