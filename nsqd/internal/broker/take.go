package broker

import (
	"errors"
	"math"

	"nsq/internal/bufpool"
	"nsq/internal/diskqueue"
	"nsq/internal/protocol"
	"nsq/internal/ranges"
	"nsq/nsqd/internal/state"
)

// A piece is adjacent frames that are going to a consumer.
type piece struct {
	frames   protocol.Message
	attempts uint16
}

// A claim is the progress of one Take.
type claim struct {
	block  *diskqueue.Block // where it is reading
	pieces [16]piece
	count  int
	room   int          // bytes
	next   ranges.Range // the messages that it wants next; empty at the end
}

// ahead guesses how many bytes will follow the pieces, from the first of them.
func (cl *claim) ahead() int {
	frames := cl.pieces[0].frames
	most := max(cl.room+len(frames), 0) // the last piece may pass the limit
	return int(min(cl.next.Len()*uint64(frames.Size()), uint64(most)))
}

// Take puts the consumer's granted messages in flight and appends their frames
// to out, which may be nil, until that has about limit bytes more. It reports
// whether more are granted. The channel is not locked while it reads or copies.
func (c *Consumer) Take(out *bufpool.Buffer, limit int) (_ *bufpool.Buffer, more bool) {
	ch := c.channel
	cl := claim{room: limit}
	defer func() { cl.block.Release() }()
	for {
		first := cl.room == limit
		ch.claim(c, &cl)
		if first && cl.count > 0 { // so that the buffer is not moved as it fills
			out = out.Grow(limit - cl.room + cl.ahead())
		}
		for _, p := range cl.pieces[:cl.count] {
			out = out.Grow(len(p.frames))
			out.B = append(out.B, p.frames...)
			if p.attempts != p.frames.Attempts() {
				for m := protocol.Message(out.B[len(out.B)-len(p.frames):]); len(m) > 0; m = m.Next() {
					m.SetAttempts(p.attempts)
				}
			}
		}
		if cl.next.Len() == 0 || cl.room <= 0 {
			return out, cl.next.Len() > 0
		}
		if !cl.block.Has(cl.next.Lo) {
			cl.block.Release()
			cl.block = ch.fetch(cl.next)
		}
	}
}

// claim puts in flight what it can of c's grant from the block at hand.
func (ch *Channel) claim(c *Consumer, cl *claim) {
	b := ch.topic.broker
	ch.mu.Lock()
	defer c.unlock()
	var now int64
	for cl.count = 0; ; {
		if c.grant == 0 || ch.depth() == 0 || ch.entry.Paused || ch.unread {
			ch.revoke(c)
			cl.next = ranges.Range{}
			return
		}
		s, again := ch.head()
		cl.next = ranges.Range{Lo: s.Lo, Hi: s.Lo + min(s.Len(), c.grant)}
		if cl.block == nil { // spare Take a second look
			if held, ok := ch.held.Get(s.Lo); ok {
				cl.block = held.Retain()
			} else {
				cl.block = ch.topic.queue.Cached(s.Lo)
			}
		}
		if cl.count == len(cl.pieces) || cl.room <= 0 || !cl.block.Has(s.Lo) {
			return
		}
		r, _ := cl.block.Seek(s.Lo)
		if ttl := ch.policy.TTL; ttl > 0 && b.env.wall()-r.Frames.Timestamp() > int64(ttl) {
			ch.dropWaiting(s.Lo, r.End)
			continue
		}
		if c.sampleRate > 0 {
			cl.next.Hi = s.Lo + 1
		}
		r = r.Cut(s.Lo, cl.next.Hi)
		n := r.End - r.First
		ch.advance(r.First, r.End, again)
		ch.spend(c, n)
		if c.sampleRate > 0 && b.env.percent() >= c.sampleRate {
			ch.finish(r.First, r.End)
			continue
		}

		if now == 0 {
			now = b.now()
		}
		d := delivery{c, r.Frames.Attempts(), r.Frames.Timestamp(), now}
		if again {
			d.attempts = nextAttempt(s.Value)
		}
		ch.inFlight.add(d, deadline(now, c.msgTimeout), r.First, r.Frames.ID(), n)
		c.messageCount += int64(n)
		ch.counts.countDelivered(c.locality, int64(n))
		cl.pieces[cl.count] = piece{r.Frames, d.attempts}
		cl.count, cl.room = cl.count+1, cl.room-len(r.Frames)
	}
}

func nextAttempt(m state.Mark) uint16 { return min(m.Deliveries(), math.MaxUint16-1) + 1 }

// A turn keeps requeued messages and the backlog from starving each other, and
// one requeued message from starving the rest.
type turn struct {
	lead int64  // how many more fresh than requeued messages have left lately
	at   uint64 // where the sweep through the requeued ones has got to
	end  uint64 // and where it ends: later ones wait for the next
}

const maxLead = 64

// head returns the waiting messages that are next, and whether they are requeued.
func (ch *Channel) head() (s ranges.Span[state.Mark], again bool) {
	if f, ok := ch.fresh.Seek(0); ok && (ch.turn.lead <= 0 || ch.requeued.Len() == 0) {
		return ranges.Span[state.Mark]{Lo: f.Lo, Hi: f.Hi}, false
	}
	s, ok := ch.requeued.Seek(ch.turn.at)
	if !ok || s.Lo >= ch.turn.end {
		ch.turn.at, ch.turn.end = 0, ch.requeued.Limit()
		s, _ = ch.requeued.Seek(0)
	}
	return s, true
}

// advance takes messages that head returned out of waiting.
func (ch *Channel) advance(lo, hi uint64, again bool) {
	if again {
		ch.turn.lead -= int64(ch.requeued.Delete(lo, hi))
		ch.turn.at = hi
	} else {
		ch.turn.lead += int64(ch.fresh.Delete(lo, hi))
	}
	ch.turn.lead = min(max(ch.turn.lead, -maxLead), maxLead)
}

// fetch returns a block with the first of those waiting messages, or nil after
// dealing with the reason why there is none.
func (ch *Channel) fetch(want ranges.Range) *diskqueue.Block {
	if block := ch.topic.queue.Cached(want.Lo); block != nil {
		return block
	}
	ch.readMu.Lock()
	block, err := ch.source().read(want.Lo, want.Len())
	ch.readMu.Unlock()
	if err == nil {
		return block
	}
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if gap, ok := errors.AsType[*diskqueue.GapError](err); ok {
		ch.dropWaiting(want.Lo, min(gap.Next, want.Hi))
	} else {
		ch.unread = true
		ch.topic.broker.cfg.Log.Error("failed to read messages; will retry", "topic", ch.topic.name, "channel", ch.name, "err", err)
	}
	return nil
}
