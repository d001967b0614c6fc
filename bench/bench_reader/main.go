// Bench_reader measures how fast an nsqd delivers a channel's messages.
package main

import (
	"context"
	"flag"
	"log"
	"runtime"

	"nsq/bench/internal/flood"
)

func main() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	var when flood.Schedule
	var size int
	reader := flood.Reader{Drained: stop}
	when.Flags()
	addr := flood.AddressFlag()
	flag.StringVar(&reader.Topic, "topic", "sub_bench", "topic to read")
	flag.StringVar(&reader.Channel, "channel", "ch", "channel to read")
	flood.CountFlag(&size, "size", 200, "`bytes` in each body, for the mb/s figure")
	flood.CountFlag(&reader.RDY, "rdy", 2500, "`messages` in flight on each connection")
	flood.ParseFlags("bench_reader", "finishes messages on one connection per core until time or the backlog runs out, and reports the rate.")

	group := &flood.Group{Addr: *addr, Connections: runtime.GOMAXPROCS(0), Job: &reader}
	if err := flood.Run(ctx, when, group); err != nil {
		log.Fatal(err)
	}
	log.Print(group.Result.Line(size))
}
