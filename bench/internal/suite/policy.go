package suite

import "nsq/bench/internal/load"

// policies times the candidate with limits that are never reached, against
// itself with none.
func policies(Config) []scenario {
	limited := func(w *workload) { w.policy = `{"max_attempts":5,"ttl":"1h","max_depth":100000000}` }
	without := func(run func(*trial) error) *control {
		return &control{name: "No policy", run: run, onCandidate: true}
	}
	cheap := goal(0, 0.9)
	flow, roundTrips := batches(3_000_000), workload{Flow: load.Flow{Messages: 80_000, Publishers: 32}}
	return []scenario{
		measured(flow.with(limited).backlog,
			rate("pub", "MPUBs of 200 into a backlog", cheap),
			rate("sub", "Draining a backlog", cheap)).against(without(flow.backlog)),
		measured(flow.with(limited).exchange,
			rate("both", "Publishing and consuming at once", cheap)).against(without(flow.exchange)),
		measured(roundTrips.with(limited).exchange,
			rate("pub-32", "A round trip for each PUB, on 32 connections", cheap)).against(without(roundTrips.exchange)),
	}
}
