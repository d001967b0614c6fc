// Package statsd pushes a node's figures to a statsd server over UDP.
package statsd

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"nsq/nsqd/internal/broker"
)

// Config says where, when and what to push.
type Config struct {
	Log              *slog.Logger
	Address          string
	Interval         time.Duration
	Prefix           string // as ResolvePrefix returns it
	PacketSize       int
	Memory           bool
	ExcludeEphemeral bool
}

// ResolvePrefix puts the node's name in place of each %s of pattern, and ends
// the result with a dot unless it is empty.
func ResolvePrefix(pattern, host string, httpPort int) string {
	node := strings.NewReplacer(".", "_", ":", "_").Replace(net.JoinHostPort(host, strconv.Itoa(httpPort)))
	prefix := strings.ReplaceAll(pattern, "%s", node)
	if prefix != "" && !strings.HasSuffix(prefix, ".") {
		prefix += "."
	}
	return prefix
}

// Run pushes the figures of b once per interval, until ctx ends.
func Run(ctx context.Context, b *broker.Broker, cfg Config) {
	lines := lineWriter{cfg: cfg}
	ticker := time.NewTicker(cfg.Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		packets := pack(lines.next(b.Stats(broker.Filter{})), cfg.PacketSize)
		if err := send(ctx, cfg.Address, packets, cfg.Interval-time.Second); err != nil && ctx.Err() == nil {
			cfg.Log.Warn("STATSD: push failed", "address", cfg.Address, "err", err)
		}
	}
}

// pack cuts lines into packets of whole lines. A line that is longer than size
// is a packet by itself.
func pack(lines []byte, size int) (packets [][]byte) {
	for len(lines) > 0 {
		end := bytes.LastIndexByte(lines[:min(size, len(lines))], '\n')
		if end < 0 {
			end = bytes.IndexByte(lines, '\n')
		}
		packets, lines = append(packets, lines[:end+1]), lines[end+1:]
	}
	return packets
}

// send spreads packets evenly over a span of time, so that they do not overflow
// the server's socket. It dials anew to follow a name whose address changes.
func send(ctx context.Context, address string, packets [][]byte, span time.Duration) error {
	conn, err := new(net.Dialer).DialContext(ctx, "udp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	start := time.Now()
	for i, packet := range packets {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(start.Add(span / time.Duration(len(packets)) * time.Duration(i)))):
		}
		if _, failed := conn.Write(packet); failed != nil {
			err = failed // the server may be back for the next one
		}
	}
	return err
}
