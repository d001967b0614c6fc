// Package load drives a described flow of messages through one nsqd, times it,
// and fails unless every channel gets every message once and intact.
package load

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"nsq/bench/internal/payload"
	"nsq/bench/internal/wire"
)

// A Client is a way to reach nsqd.
type Client int

// The clients. With the two HTTP ones, consumers use raw TCP.
const (
	RawTCP     Client = iota
	HTTP              // /pub, or /mpub with lines
	HTTPBinary        // /mpub?binary=true
	GoNSQ
)

// A Flow describes a workload. A count left at zero is 1, unless noted.
type Flow struct {
	Messages int  // over all topics
	Size     int  // bytes in a body; 200 if zero
	Spread   int  // bodies are up to this much larger; none if zero
	Text     bool // bodies that compress, in place of random ones

	Topics     int
	FirstTopic int // its number; 0 if zero
	Channels   int // on each topic
	Client     Client

	Publishers int
	Batch      int     // messages in one publish
	Pipeline   int     // publishes that one connection has outstanding
	Redial     bool    // a new connection for every publish
	Rate       int     // messages a second, on one connection; unlimited if zero
	Deferred   float64 // share of messages that are sent by DPUB

	Consumers    int     // on each channel
	RDY          int     // 2500 if zero
	Requeued     float64 // share of messages that are requeued once
	TimeRequeues bool    // time the REQs, and not the FINs that follow them
	Shuffle      bool    // answer out of order
	Slow         bool    // give each channel one more consumer, a slow one

	Delay time.Duration // of each DPUB and REQ
}

// A Target is an nsqd and how to connect to it.
type Target struct {
	TCP, HTTP string // addresses; HTTP is the HTTPS port when Options has TLS
	Options   wire.Options
	Broker    Broker // if set, another product stands in for nsqd
}

// Topic names a flow's topic number i.
func Topic(i int) string { return "t" + strconv.Itoa(i) }

// Channel names each topic's channel number i.
func Channel(i int) string { return "c" + strconv.Itoa(i) }

// Complete fills in the defaults, and rounds Messages up to the same number on
// each topic.
func (f Flow) Complete() Flow {
	for _, count := range []*int{&f.Messages, &f.Topics, &f.Channels, &f.Publishers, &f.Batch, &f.Pipeline, &f.Consumers} {
		*count = max(*count, 1)
	}
	f.Size, f.RDY = cmp.Or(f.Size, 200), cmp.Or(f.RDY, 2500)
	f.Messages = ceilDiv(f.Messages, f.Topics) * f.Topics
	return f
}

// Bodies returns the flow's bodies, which are numbered from 0.
func (f Flow) Bodies() *payload.Bodies { return payload.New(f.Complete().Size, f.Spread, f.Text) }

// String describes the flow's shape in a line.
func (f Flow) String() string {
	f = f.Complete()
	var s strings.Builder
	fmt.Fprintf(&s, "%d-%d B, %d topics of %d channels, %d publishers (batch %d, pipeline %d), %d consumers each (RDY %d)",
		f.Size, f.Size+f.Spread, f.Topics, f.Channels, f.Publishers, f.Batch, f.Pipeline, f.Consumers, f.RDY)
	note := func(applies bool, text string) {
		if applies {
			s.WriteString(", " + text)
		}
	}
	note(f.Deferred > 0, fmt.Sprintf("%g%% DPUB", 100*f.Deferred))
	note(f.Requeued > 0, fmt.Sprintf("%g%% REQ", 100*f.Requeued))
	note(f.Delay > 0, "delay "+f.Delay.String())
	note(f.Shuffle, "FINs out of order")
	note(f.Slow, "a slow consumer")
	return s.String()
}

func (f Flow) perTopic() int { return f.Messages / f.Topics }

// A batch is the messages of one publish.
type batch struct {
	index int
	topic int
	first uint32
	count int
}

func (f Flow) batches() int { return ceilDiv(f.perTopic(), f.Batch) * f.Topics }

// batch returns batch number i. Topics take turns, and each has its own range
// of message numbers.
func (f Flow) batch(i int) batch {
	topic, offset := i%f.Topics, i/f.Topics*f.Batch
	return batch{i, topic, uint32(topic*f.perTopic() + offset), min(f.Batch, f.perTopic()-offset)}
}

// due is when batch number i should be sent, counted from the start.
func (f Flow) due(i int) time.Duration {
	return time.Duration(i*f.Batch) * time.Second / time.Duration(f.Rate)
}

// chosen picks a share of all numbers, the same ones for every server.
func chosen(n uint32, share float64) bool {
	return float64(payload.Mix(n)) < share*(math.MaxUint32+1)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
