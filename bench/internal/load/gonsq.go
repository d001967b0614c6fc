package load

import (
	"context"

	"github.com/nsqio/go-nsq"
)

func (r *run) goConfig() *nsq.Config {
	opts := r.to.Options
	config := nsq.NewConfig()
	config.TlsV1, config.TlsConfig = opts.TLS != nil, opts.TLS
	config.Snappy, config.Deflate, config.AuthSecret = opts.Snappy, opts.Deflate, opts.Secret
	config.WriteTimeout = patience
	config.MaxInFlight = 0 // until the clock runs
	return config
}

func (r *run) connectGoProducer(ctx context.Context) (Worker, error) {
	producer, err := nsq.NewProducer(r.to.TCP, r.goConfig())
	if err != nil {
		return nil, err
	}
	producer.SetLogger(nil, nsq.LogLevelError)
	context.AfterFunc(ctx, producer.Stop)
	return func() error {
		bodies := make([][]byte, r.Batch)
		for b, ok := r.claim(); ok; b, ok = r.claim() {
			for i := range b.count {
				bodies[i] = r.bodies.Append(bodies[i][:0], b.first+uint32(i))
			}
			var err error
			if r.Batch == 1 {
				err = producer.Publish(r.topics[b.topic], bodies[0])
			} else {
				err = producer.MultiPublish(r.topics[b.topic], bodies[:b.count])
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, producer.Ping()
}

func (r *run) connectGoConsumer(ctx context.Context, s *subscription) (Worker, error) {
	consumer, err := nsq.NewConsumer(s.topic, s.channel, r.goConfig())
	if err != nil {
		return nil, err
	}
	consumer.SetLogger(nil, nsq.LogLevelError)
	ctx, fail := context.WithCancel(ctx)
	context.AfterFunc(ctx, consumer.Stop)

	var fault error // the handler's until StopChan is closed
	consumer.AddHandler(nsq.HandlerFunc(func(m *nsq.Message) error {
		n, err := r.bodies.Verify(m.Body)
		if err == nil {
			err = s.tally.Mark(n)
		}
		if err != nil {
			fault = err
			fail()
		}
		r.answered(1, 0)
		return nil
	}))
	return func() error {
		consumer.ChangeMaxInFlight(r.RDY)
		<-consumer.StopChan
		return fault
	}, consumer.ConnectToNSQD(r.to.TCP)
}
