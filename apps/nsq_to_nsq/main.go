// Command nsq_to_nsq copies the messages of topics to other nsqd.
package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	"nsq/internal/logging"
	"nsq/internal/tool"
	"nsq/internal/tool/consume"
	"nsq/internal/tool/publish"
	"nsq/internal/tool/relay"
)

func main() {
	cmd := tool.New("nsq_to_nsq", "copies the messages of a topic to another nsqd or topic.",
		"nsq_to_nsq --topic=orders --lookupd-http-address=127.0.0.1:4161 --destination-nsqd-tcp-address=10.0.0.9:4150")
	opts := consume.Flags(cmd, cmd.Name())
	topics := cmd.Distinct("topic", "`name` of a topic to copy")
	addrs := cmd.Distinct("destination-nsqd-tcp-address", "`host:port` of an nsqd to publish to; each message goes to one")
	toTopic := cmd.String("destination-topic", "", "`name` of the topic to publish to (default: the source topic)")
	relayOpts := relay.Flags(cmd, "means round-robin")
	config := publish.Flags(cmd)
	field := cmd.String("require-json-field", "", "copy only JSON objects that have this top-level `key`")
	value := cmd.String("require-json-value", "", "copy only those in which that key has this `value`, as a string or a number")
	keep := cmd.Distinct("whitelist-json-field", "top-level `key` to keep, dropping all that are not named")

	os.Exit(cmd.Main(os.Args[1:], func(ctx context.Context) error {
		if len(*topics) == 0 {
			return consume.ErrNoTopic
		}
		if err := cmp.Or(
			opts.Check(*topics...),
			tool.CheckAddresses("destination-nsqd-tcp-address", *addrs),
			tool.CheckName("destination-topic", cmp.Or(*toTopic, (*topics)[0])),
		); err != nil {
			return err
		}
		filter, err := newFilter(*field, *value, *keep)
		if err != nil {
			return err
		}
		c := &copier{
			topic:        *toTopic,
			filter:       filter,
			addrs:        *addrs,
			destinations: relay.New(relayOpts, *addrs, cmd.Log),
			log:          cmd.Log,
		}

		// The publishers outlive ctx, to see the messages in hand through.
		publishing, stop := context.WithCancel(context.Background())
		var publishers sync.WaitGroup
		defer publishers.Wait()
		defer stop()
		for _, addr := range *addrs {
			p := publish.New(addr, config)
			c.publishers = append(c.publishers, p)
			publishers.Go(func() { p.Run(publishing) })
		}
		return consume.Run(ctx, opts, cmd.Log, *topics, c.copy)
	}))
}

// A copier finishes each message once a destination has answered OK for it.
type copier struct {
	topic        string  // empty for the source's
	filter       *filter // nil for none
	addrs        []string
	publishers   []*publish.Publisher
	destinations *relay.Destinations
	log          *slog.Logger
}

func (c *copier) copy(msgs []consume.Message) {
	topic := cmp.Or(c.topic, msgs[0].Topic())
	if c.filter != nil {
		msgs = c.sift(msgs)
	}
	msgs = consume.Keep(msgs)
	now := time.Now()
	if len(c.publishers) == 1 {
		c.send(0, topic, msgs, now)
		return
	}
	shares := make([][]consume.Message, len(c.publishers))
	for _, m := range msgs {
		i := c.destinations.Pick(now)
		shares[i] = append(shares[i], m)
	}
	for i, share := range shares {
		c.send(i, topic, share, now)
	}
}

// sift answers the messages that the filter holds back, and returns the others
// with the bodies to publish.
func (c *copier) sift(msgs []consume.Message) []consume.Message {
	var finished, failed []consume.Message
	passed := msgs[:0]
	for _, m := range msgs {
		var v verdict
		switch m.Body, v = c.filter.apply(m.Body); v {
		case pass:
			passed = append(passed, m)
		case missingField:
			c.log.Error("requeueing a message that lacks the required field", "topic", m.Topic(), "id", m.ID())
			failed = append(failed, m)
		case notObject:
			c.log.WarnContext(logging.Unlimited, "dropping a message that is not a JSON object", "topic", m.Topic(), "id", m.ID())
			fallthrough
		case mismatch:
			finished = append(finished, m)
		}
	}
	consume.Fail(failed...)
	consume.Finish(finished...)
	return passed
}

func (c *copier) send(destination int, topic string, msgs []consume.Message, began time.Time) {
	bodies := make([][]byte, len(msgs))
	for i := range msgs {
		bodies[i] = msgs[i].Body
	}
	c.publishers[destination].Publish(topic, bodies, func(n int, err error) {
		answered := msgs[:n]
		msgs = msgs[n:]
		if err != nil {
			c.log.Error("publish failed", "nsqd", c.addrs[destination], "topic", topic, "messages", n, "err", err)
			c.destinations.Failed(destination)
			consume.Fail(answered...)
			return
		}
		consume.Finish(answered...)
		c.destinations.Succeeded(destination, n, began)
	})
}
