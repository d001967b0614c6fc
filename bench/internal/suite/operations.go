package suite

import (
	"fmt"

	"nsq/bench/internal/report"
)

// daemons times what operators wait for: figures, restarts and discovery.
func daemons(Config) []scenario {
	var all []scenario
	const statsJSON = "/stats?format=json"
	for _, channels := range []int{50, 5000} {
		name, with := fmt.Sprint("-", channels), fmt.Sprintf(" with %d channels", channels)
		all = append(all,
			measured(figures(channels, statsJSON, "/stats"),
				duration("stats-json"+name, "`/stats?format=json`"+with, ahead),
				duration("stats-text"+name, "`/stats`"+with, ahead)),
			measured(figures(channels, "/metrics"), duration("metrics"+name, "`/metrics`"+with, ahead)).
				against(&control{name: report.NSQ13 + "'s `/stats?format=json`, since it has no `/metrics`", run: figures(channels, statsJSON)}))
	}

	restartRows := func(name, with string) []report.Row {
		return []report.Row{duration("stop-"+name, "A clean stop with "+with, ahead), duration("start-"+name, "A start with "+with, ahead)}
	}
	all = append(all,
		scenario{run: restartTopics(5, quickRestarts), rows: restartRows("5", "5 topics"), once: true},
		scenario{run: restartTopics(5000, 1), rows: restartRows("5000", "5,000 topics"), once: true},
		scenario{run: restartStored(10e6), rows: restartRows("10MB", "10 MB stored"), once: true},
		scenario{run: restartStored(10e9), rows: restartRows("10GB", "10 GB stored"), once: true})
	return append(all, lookupd(5, 100), lookupd(500, 10_000), admin(3), admin(50))
}
