package suite

import (
	"fmt"

	"nsq/bench/internal/load"
	"nsq/bench/internal/report"
)

// tailSeconds covers timed syncs, and at the highest rate several segments.
const tailSeconds = 4

// tail measures latency at fixed rates, with one publish each millisecond.
func tail(c Config) []scenario {
	var all []scenario
	for _, thousands := range []int{1, 50, 300} {
		perSecond := 1000 * thousands
		var rows []report.Row
		for _, quantile := range []string{"p50", "p99", "p99.9"} {
			title := fmt.Sprintf("%s at %d,000 msg/s", quantile, thousands)
			if c.Requeued > 0 {
				title += fmt.Sprintf(", %g%% requeued", 100*c.Requeued)
			}
			rows = append(rows, duration(fmt.Sprintf("%dk-%s", thousands, quantile), title, ahead))
		}
		w := workload{Flow: load.Flow{Messages: tailSeconds * perSecond, Rate: perSecond, Batch: thousands, Consumers: 2, Requeued: c.Requeued}}
		all = append(all, measured(w.latency(0.5, 0.99, 0.999), rows...))
	}
	return all
}
