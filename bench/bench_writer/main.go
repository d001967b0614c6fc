// Bench_writer measures how fast an nsqd takes batches of messages.
package main

import (
	"context"
	"flag"
	"log"
	"runtime"

	"nsq/bench/internal/flood"
)

func main() {
	var when flood.Schedule
	var writer flood.Writer
	when.Flags()
	addr := flood.AddressFlag()
	flag.StringVar(&writer.Topic, "topic", "sub_bench", "topic to publish to")
	flood.CountFlag(&writer.Size, "size", 200, "`bytes` in each body")
	flood.CountFlag(&writer.BatchSize, "batch-size", 200, "`messages` in each MPUB")
	flag.Int64Var(&writer.Limit, "max-messages", 0, "stop early at this many messages (0: no limit)")
	flood.ParseFlags("bench_writer", "publishes on one connection per core, and reports the rate.")

	group := &flood.Group{Addr: *addr, Connections: runtime.GOMAXPROCS(0), Job: &writer}
	if err := flood.Run(context.Background(), when, group); err != nil {
		log.Fatal(err)
	}
	if writer.ReachedLimit() {
		log.Printf("stopped early at --max-messages=%d", writer.Limit)
	}
	log.Print(group.Result.Line(writer.Size))
}
