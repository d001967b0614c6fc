package broker

import "github.com/DataDog/sketches-go/ddsketch"

// Latency is estimated nanoseconds from publish to FIN, over recent FINs.
type Latency struct {
	Count     int64
	Quantiles []Quantile // nil if none are configured
}

// A Quantile is one estimate.
type Quantile struct{ Quantile, Value float64 }

// A latencyWindow holds the samples of the last half to whole window.
type latencyWindow struct {
	current, previous *ddsketch.DDSketch
	half              int64 // which half window current is for
}

func newSketch() *ddsketch.DDSketch {
	sketch, err := ddsketch.NewDefaultDDSketch(0.01)
	if err != nil {
		panic(err) // only the accuracy can be wrong
	}
	return sketch
}

func (w *latencyWindow) advance(b *Broker) {
	half := b.now() / max(int64(b.cfg.LatencyWindow/2), 1)
	for range min(half-w.half, 2) {
		w.current, w.previous = w.previous, w.current
		w.current.Clear()
	}
	w.half = half
}

func (ch *Channel) observeLatency(published int64, count int) {
	b := ch.topic.broker
	if len(b.cfg.LatencyQuantiles) == 0 {
		return
	}
	if ch.latency == nil {
		ch.latency = &latencyWindow{current: newSketch(), previous: newSketch()}
	}
	ch.latency.advance(b)
	// Any int64 is within a sketch's range, so this cannot fail.
	ch.latency.current.AddWithCount(float64(max(b.env.wall()-published, 0)), float64(count))
}

// samples returns a sketch of the channel's window, or nil if it never had any.
func (ch *Channel) samples() *ddsketch.DDSketch {
	if ch.latency == nil {
		return nil
	}
	ch.latency.advance(ch.topic.broker)
	return merge(ch.latency.current.Copy(), ch.latency.previous)
}

// merge adds other to sketch, either of which may be nil.
func merge(sketch, other *ddsketch.DDSketch) *ddsketch.DDSketch {
	if sketch == nil {
		return other
	}
	if other != nil {
		sketch.MergeWith(other) // fails only if their accuracies differ
	}
	return sketch
}

func (b *Broker) latencyOf(sketch *ddsketch.DDSketch) (l Latency) {
	for _, q := range b.cfg.LatencyQuantiles {
		estimate := Quantile{Quantile: q}
		if sketch != nil && !sketch.IsEmpty() {
			l.Count = int64(sketch.GetCount())
			estimate.Value, _ = sketch.GetValueAtQuantile(q)
		}
		l.Quantiles = append(l.Quantiles, estimate)
	}
	return l
}
