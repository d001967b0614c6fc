package suite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"nsq/bench/internal/load"
)

// random draws workloads that nobody tuned for. Row SEED-N is the same
// workload however many are drawn.
func random(c Config) []scenario {
	var all []scenario
	for i := range c.Draws {
		flow := draw(rand.New(rand.NewPCG(c.Seed, uint64(i))))
		name := fmt.Sprintf("%d-%d", c.Seed, i)
		all = append(all, measured(workload{Flow: flow}.exchange, rate(name, flow.String(), goal(1, 0))))
	}
	return all
}

func draw(r *rand.Rand) load.Flow {
	// between draws evenly on a logarithmic scale.
	between := func(low, high float64) int { return int(math.Round(low * math.Pow(high/low, r.Float64()))) }
	// sometimes gives one of the values in a third of the draws, and else 0.
	sometimes := func(values ...float64) float64 {
		if r.IntN(3) > 0 {
			return 0
		}
		return values[r.IntN(len(values))]
	}

	f := load.Flow{
		Size:       between(16, 32<<10),
		Topics:     max(1, int(sometimes(2, 5, 20))),
		Channels:   max(1, int(sometimes(2, 4, 8))),
		Publishers: between(1, 32),
		Batch:      between(1, 500),
		Pipeline:   max(1, int(sometimes(4, 16, 64))),
		Consumers:  between(1, 16),
		RDY:        between(1, 2500),
		Deferred:   sometimes(0.01, 0.1, 0.5),
		Requeued:   sometimes(0.01, 0.1, 0.5),
		Shuffle:    r.IntN(3) == 0,
		Slow:       r.IntN(4) == 0,
	}
	f.Spread = int(sometimes(0.5, 2, 8) * float64(f.Size))
	f.Batch = max(1, min(f.Batch, (1<<20)/(f.Size+f.Spread)))
	if f.Deferred > 0 || f.Requeued > 0 && r.IntN(2) == 0 {
		f.Delay = time.Duration(between(1, 50)) * time.Millisecond
	}
	f.Messages = int(1e6 / estimatedMicros(f))
	return f
}

// estimatedMicros guesses what one message costs NSQ 1.3, so that a drawn
// workload lasts it about a second. A wrong guess changes only the length.
func estimatedMicros(f load.Flow) float64 {
	const roundTrip, perCopy, perKiB = 20.0, 1.0, 0.6
	copying := perCopy + perKiB*float64(f.Size+f.Spread/2)/1024
	publishing := roundTrip * (1/float64(f.Batch) + f.Deferred/2)
	delivering := (copying + roundTrip/float64(f.RDY)) * (1 + f.Requeued)
	return copying + publishing + float64(f.Channels)*delivering
}
