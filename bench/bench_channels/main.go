// Bench_channels holds many subscribers open, each on a topic of its own, to
// show what idle topics and connections cost an nsqd.
package main

import (
	"context"
	"log"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"nsq/bench/internal/flood"
	"nsq/bench/internal/wire"
)

const dialInterval = 5 * time.Millisecond

func main() {
	var num int
	addr := flood.AddressFlag()
	flood.CountFlag(&num, "num", 10000, "how many `subscribers` to open")
	flood.ParseFlags("bench_channels", "subscribes to channel ch of topics t0, t1 and so on, and stays until it is killed.")
	log.Fatal(run(*addr, num))
}

func run(addr string, num int) error {
	subscribers, ctx := errgroup.WithContext(context.Background())
	var conns []*wire.Conn
	for range num {
		c, err := wire.Dial(ctx, addr, wire.Options{})
		if err != nil {
			return err
		}
		conns = append(conns, c)
		// Heartbeats need an answer while the rest are dialled.
		subscribers.Go(func() error { return finishAll(c) })
		time.Sleep(dialInterval)
	}
	for i, c := range conns {
		if err := c.Send([]byte("SUB t" + strconv.Itoa(i) + " ch\nRDY 1\n")); err != nil {
			return err
		}
	}
	return subscribers.Wait()
}

func finishAll(c *wire.Conn) error {
	for {
		if _, err := c.FinishNext(); err != nil {
			return err
		}
	}
}
