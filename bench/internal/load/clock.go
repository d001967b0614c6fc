package load

import "sync/atomic"

// A Clock times a run. Start comes once every connection is open.
type Clock interface {
	Start()
	Stop(operations int)
}

// Untimed is the Clock of a run that only prepares or checks.
var Untimed Clock = untimed{}

type untimed struct{}

func (untimed) Start()   {}
func (untimed) Stop(int) {}

// A progress counts deliveries, and stops a clock shortly before the last. nsqd
// may hold each consumer's last few back for 250 ms, which would swamp a short
// run and says nothing about its rate.
type progress struct {
	stop func(operations int)
	mark int
	done atomic.Int64
}

// newProgress leaves out what the flow's consumers could have waiting in their
// output buffers: at least 1% of the deliveries, and at most 20%.
func (f Flow) newProgress(stop func(operations int)) *progress {
	const outputBuffer, framing = 16 << 10, 34
	total := f.Messages * f.Channels
	held := f.Topics * f.Channels * f.Consumers * min(f.RDY, outputBuffer/(f.Size+framing)+1)
	return &progress{stop: stop, mark: total - min(max(held, total/100), total/5)}
}

// add counts n more. It is safe for concurrent use.
func (p *progress) add(n int) {
	if now := int(p.done.Add(int64(n))); now >= p.mark && now-n < p.mark {
		p.stop(now)
	}
}
