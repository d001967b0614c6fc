package consume

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/nsqio/go-nsq"
)

// A Message is one delivery.
type Message struct {
	Body     []byte
	Attempts uint16

	id   nsq.MessageID
	from *source
}

// ID returns the message's ID.
func (m Message) ID() string { return string(m.id[:]) }

// Topic returns the name of the topic that the message came from.
func (m Message) Topic() string { return m.from.consumer.topic }

// Timeout returns how long after its delivery nsqd takes the message back. It
// needs Options.LearnTimeout.
func (m Message) Timeout() time.Duration { return m.from.timeout }

// LimitSource keeps the RDY of the message's connection at or below n from now on.
func (m Message) LimitSource(n int) {
	m.from.ceiling.Store(int64(n))
	m.from.sendReady()
}

// Keep returns a copy of messages that outlives their Handler call.
func Keep(msgs []Message) []Message {
	bodies := make([][]byte, len(msgs))
	for i, m := range msgs {
		bodies[i] = m.Body
	}
	joined := bytes.Join(bodies, nil) // one allocation, not zeroed first
	msgs = slices.Clone(msgs)
	for i, body := range bodies {
		msgs[i].Body, joined = joined[:len(body):len(body)], joined[len(body):]
	}
	return msgs
}

// Starved reports whether the connection of any of the messages can bring few
// or no more until some are answered: it holds 85% of its RDY, or is closing.
func Starved(msgs ...Message) bool {
	for from := range bySource(msgs) {
		if from.inHand.Load()*100 >= from.ready.Load()*85 {
			return true
		}
	}
	return false
}

// Finish tells nsqd that the messages are done with.
func Finish(msgs ...Message) {
	for from, run := range bySource(msgs) {
		from.consumer.succeeded()
		from.answer(run, func(dst []byte, m *Message) []byte {
			return append(append(append(dst, "FIN "...), m.id[:]...), '\n')
		})
	}
}

// Fail requeues the messages, with a delay that grows with their attempts, and
// makes their topics back off.
func Fail(msgs ...Message) {
	for from, run := range bySource(msgs) {
		config := from.consumer.opts.Config
		from.consumer.failed() // first, so that RDY 0 arrives before the slots are free
		from.answer(run, func(dst []byte, m *Message) []byte {
			return appendRequeue(dst, m, min(config.DefaultRequeueDelay*time.Duration(m.Attempts), config.MaxRequeueDelay))
		})
	}
}

// Release requeues the messages at once, for another consumer to take, and
// asks their connections for no more.
func Release(msgs ...Message) {
	for from, run := range bySource(msgs) {
		run[0].LimitSource(0)
		from.answer(run, func(dst []byte, m *Message) []byte { return appendRequeue(dst, m, 0) })
	}
}

func appendRequeue(dst []byte, m *Message, delay time.Duration) []byte {
	dst = append(append(append(dst, "REQ "...), m.id[:]...), ' ')
	return append(strconv.AppendInt(dst, delay.Milliseconds(), 10), '\n')
}

// bySource yields the runs of adjacent messages that share a connection.
func bySource(msgs []Message) iter.Seq2[*source, []Message] {
	return func(yield func(*source, []Message) bool) {
		for len(msgs) > 0 {
			n := 1
			for n < len(msgs) && msgs[n].from == msgs[0].from {
				n++
			}
			if !yield(msgs[0].from, msgs[:n]) {
				return
			}
			msgs = msgs[n:]
		}
	}
}
