package consume

import (
	"errors"
	"fmt"

	"github.com/nsqio/go-nsq"

	"nsq/internal/tool"
)

// Options say where and how to consume.
type Options struct {
	Channel     string
	NSQDs       *[]string // direct sources
	Lookupds    *[]string
	MaxInFlight int // per topic
	Config      *nsq.Config

	// LearnTimeout makes Message.Timeout available, at the price of one short
	// extra connection to each source.
	LearnTimeout bool
}

// Flags defines the flags that every consumer has, but for --topic.
func Flags(cmd *tool.Command, defaultChannel string) *Options {
	o := &Options{Config: nsq.NewConfig()}
	o.Config.MaxAttempts = 0 // go-nsq would discard a sixth delivery
	cmd.StringVar(&o.Channel, "channel", defaultChannel, "`name` of the channel to read")
	o.NSQDs = cmd.Distinct("nsqd-tcp-address", "`host:port` of an nsqd to read from")
	o.Lookupds = cmd.Distinct("lookupd-http-address", "`host:port` or URL of an nsqlookupd that knows where the topic is")
	cmd.IntVar(&o.MaxInFlight, "max-in-flight", 200, "most unfinished messages to hold per topic")
	cmd.ClientOptions("consumer-opt", "go-nsq option for the sources", o.Config)
	return o
}

// Check reports the first flag, or name among topics, that cannot work.
func (o *Options) Check(topics ...string) error {
	for _, topic := range topics {
		if err := tool.CheckName("topic", topic); err != nil {
			return err
		}
	}
	if err := tool.CheckName("channel", o.Channel); err != nil {
		return err
	}
	if o.MaxInFlight < 0 {
		return errors.New("--max-in-flight must not be negative")
	}
	switch direct, discovered := len(*o.NSQDs) > 0, len(*o.Lookupds) > 0; {
	case direct && discovered:
		return errors.New("give --nsqd-tcp-address or --lookupd-http-address, not both")
	case direct:
		return tool.CheckAddresses("nsqd-tcp-address", *o.NSQDs)
	case !discovered:
		return errors.New("--nsqd-tcp-address or --lookupd-http-address is required")
	}
	for _, addr := range *o.Lookupds {
		if _, err := lookupURL(addr, ""); err != nil {
			return fmt.Errorf("--lookupd-http-address %w", err)
		}
	}
	return nil
}

// ErrNoTopic is the failed check of a tool that was given no topic.
var ErrNoTopic = errors.New("--topic is required")
