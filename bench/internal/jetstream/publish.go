package jetstream

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"nsq/bench/internal/load"
)

// In a fast batch, JetStream acknowledges every few hundred messages and not
// each. The client chooses how far to run ahead of that.
const (
	fastAckEvery = "500"
	fastWindow   = 4000
)

// Publisher implements load.Broker.
func (s *Stream) Publisher(ctx context.Context, first uint32, count int, acknowledged func(int)) (load.Worker, error) {
	c, err := dial(ctx, s.addr)
	return func() error { return s.publish(c, first, count, acknowledged) }, err
}

// publish sends count messages and waits until all are acknowledged: as one
// fast batch if the flow has batches, and otherwise singly.
func (s *Stream) publish(c *conn, first uint32, count int, acknowledged func(int)) error {
	inbox := fmt.Sprint("p.", first)
	fast, window := s.flow.Batch > 1 && count > 1, s.flow.Pipeline
	if fast {
		window = fastWindow
	}
	c.subscribe(inbox + ".>")

	var body, reply []byte
	for sent, acked := 0, 0; acked < count; {
		for ; sent < count && sent-acked < window; sent++ {
			reply = append(append(reply[:0], inbox...), '.')
			if fast {
				reply = appendFastBatch(reply, sent+1, count)
			} else {
				reply = append(reply, 'a')
			}
			body = s.bodies.Append(body[:0], first+uint32(sent))
			c.publish([]byte(subject), reply, body)
		}
		if err := c.flush(); err != nil {
			return err
		}

		before := acked
		for more := true; more; more = acked < sent && c.r.Buffered() > 0 {
			ack, err := c.acknowledgement()
			if err != nil {
				return err
			}
			if !fast {
				acked++
			} else if acked, err = fastBatchProgress(ack); err != nil {
				return err
			}
		}
		acknowledged(acked - before)
	}
	return nil
}

// appendFastBatch ends a reply subject, whose last token so far names the
// batch, for message number n of count.
func appendFastBatch(reply []byte, n, count int) []byte {
	const start, extend, commit = ".0", ".1", ".2"
	operation := extend
	switch n {
	case 1:
		operation = start
	case count:
		operation = commit
	}
	reply = strconv.AppendInt(append(reply, fastAckEvery+".fail."...), int64(n), 10)
	return append(append(reply, operation...), ".$FI"...)
}

// fastBatchProgress reads how many of a batch's messages are stored.
func fastBatchProgress(body []byte) (int, error) {
	var ack struct {
		Type       string
		Seq, Count int
	}
	if err := json.Unmarshal(body, &ack); err != nil || ack.Type == "ack" {
		return ack.Seq, err
	}
	return ack.Count, nil // the commit's, whose Seq is the stream's
}
