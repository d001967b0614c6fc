package broker

import (
	"log/slog"
	"math/rand/v2"
	"time"

	"nsq/internal/vfs"
)

// Config is what a Broker needs. Most fields are nsqd's flags of the same name.
type Config struct {
	FS       vfs.FS
	DataPath string
	Log      *slog.Logger
	NodeID   int

	MemQueueSize    int
	SyncEvery       int
	SyncTimeout     time.Duration
	MaxBytesPerFile int64
	MaxMemBytes     int64
	MaxDiskBytes    int64
	MaxOpenFiles    int64 // data files that stay open between uses; 0 for no limit

	ScanSelectionCount  int
	ScanWorkers         int
	MaxMsgTimeout       time.Duration
	MaxChannelConsumers int
	RequeueOnDisconnect bool
	LatencyQuantiles    []float64
	LatencyWindow       time.Duration
	Rules               []Rule

	// DeclaredChannels, if set, names the channels that a new topic starts with.
	// It may block.
	DeclaredChannels func(topic string) []string
	// Created and Deleted, if set, are told in order of each topic (with channel
	// "") and channel that comes or goes after Open. They may be told twice, and
	// must not block or call the broker.
	Created, Deleted func(topic, channel string)
	// ObserveSync, if set, is told how long each sync of a topic took.
	ObserveSync func(time.Duration)
}

// environment is what a test replaces to make a run repeatable and small.
type environment struct {
	wall         func() int64 // Unix ns
	random       func() uint64
	percent      func() int // 0 to 99, for sampling
	reserveBytes int
	syncWorkers  int // in each lane
}

var production = environment{
	wall:         func() int64 { return time.Now().UnixNano() },
	random:       secureRandom,
	percent:      func() int { return rand.IntN(100) },
	reserveBytes: 2 << 20,
	syncWorkers:  16,
}
