package suite

import (
	"fmt"

	"nsq/bench/internal/load"
	"nsq/bench/internal/report"
)

// tailSeconds covers timed syncs, and at the highest rate several segments.
const tailSeconds = 4

// tail measures latency at fixed rates, with one publish each millisecond. At a
// low rate NSQ 1.3's default is to wait for its flush timer, so that rate is also
// measured for a client that turns output buffering off.
func tail(c Config) []scenario {
	at := func(thousands int, unbuffered bool) scenario {
		name, setting := fmt.Sprint(thousands, "k"), fmt.Sprintf("%d,000 msg/s", thousands)
		if unbuffered {
			name, setting = name+"-unbuffered", setting+", output buffering off"
		}
		if c.Requeued > 0 {
			setting += fmt.Sprintf(", %g%% requeued", 100*c.Requeued)
		}
		var rows []report.Row
		for _, quantile := range []string{"p50", "p99", "p99.9"} {
			rows = append(rows, duration(name+"-"+quantile, quantile+" at "+setting, ahead))
		}
		perSecond := 1000 * thousands
		flow := load.Flow{Messages: tailSeconds * perSecond, Rate: perSecond, Batch: thousands, Consumers: 2, Requeued: c.Requeued}
		return measured(workload{Flow: flow, unbuffered: unbuffered}.latency(0.5, 0.99, 0.999), rows...)
	}
	return []scenario{at(1, false), at(1, true), at(50, false), at(300, false)}
}
