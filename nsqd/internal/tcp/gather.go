package tcp

import (
	"sync/atomic"
	"time"

	"nsq/nsqd/internal/broker"
)

// A write costs far more than a small message does. So a delivery that can wait
// leaves at once only while such writes are rare, and otherwise gathers more.
const (
	// A connection makes one per gatherTime, and after a pause up to gatherBurst
	// more. Writes of plenty are counted apart, so that those of few do not delay them.
	gatherTime  = time.Millisecond
	gatherBurst = 4

	// Once more connections gather than there are processors, that time grows in
	// step with them, up to so many times, for those that gain by waiting.
	maxStretch = 8

	// The node makes nodeWrites a second for each processor, and after a pause a
	// tenth of that more. Only a stream that is spread thinly over hundreds of
	// consumers gets there.
	nodeWrites = 10_000

	// defaultMaxGather is for a client that sets no output buffer time-out.
	defaultMaxGather = 250 * time.Millisecond
)

// A pacer spaces events. It is safe for concurrent use.
type pacer struct {
	spacing, burst time.Duration
	next           atomic.Int64 // when the next would be, without a burst
}

func nodePacer(processors int64) *pacer {
	return &pacer{spacing: time.Second / time.Duration(nodeWrites*processors), burst: time.Second / 10}
}

// book returns how long one more event has to wait, which is at most limit.
func (p *pacer) book(now, limit time.Duration) time.Duration {
	for {
		next := p.next.Load()
		wait := max(time.Duration(next)-now, 0)
		if wait-p.burst > limit {
			return limit
		}
		if p.next.CompareAndSwap(next, int64(now+wait+p.spacing)) {
			return max(wait-p.burst, 0)
		}
	}
}

// allow books an event only if it need not wait.
func (p *pacer) allow(now time.Duration) bool {
	return time.Duration(p.next.Load())-now <= p.burst && p.book(now, 0) == 0
}

// spacing returns how long the connection gathers, given how many others do.
func (o *output) spacing() time.Duration {
	if !o.streaming.Load() {
		return gatherTime
	}
	stretch := min(max(o.server.gathering.Load()/o.server.processors, 1), maxStretch)
	return min(gatherTime*time.Duration(stretch), o.maxGather)
}

// schedule makes a grant due, now or when the timer fires. The caller holds o.mu.
func (o *output) schedule(urgency broker.Urgency) {
	if urgency == broker.Full || o.maxGather == 0 {
		o.due = true
	}
	if o.due {
		return
	}
	now := time.Since(o.server.started)
	o.due = urgency == broker.Plenty && o.plenty.allow(now)
	if o.due || o.timerSet {
		return
	}
	o.few.spacing = o.spacing()
	wait := max(o.few.book(now, o.few.spacing), o.server.pacer.book(now, o.maxGather))
	if wait == 0 {
		o.due = true
		return
	}
	o.timerSet = true
	o.server.gathering.Add(1)
	if o.timer == nil {
		o.timer = time.AfterFunc(wait, o.gathered)
	} else {
		o.timer.Reset(wait)
	}
}

func (o *output) gathered() {
	o.server.gathering.Add(-1)
	o.mu.Lock()
	o.timerSet, o.due = false, o.granted
	start := o.begin()
	o.mu.Unlock()
	if start {
		o.send(true)
	}
}
