// Package memstats reads the Go runtime's memory figures, for /stats and statsd.
package memstats

import (
	"iter"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"
)

// Memory holds the Go runtime's figures.
type Memory struct {
	heapObjects, heapIdle, heapInUse, heapReleased, nextGC int64
	pauses                                                 []time.Duration // the last 256, sorted

	// GCRuns counts the collections since the start.
	GCRuns int64
}

// Read returns the figures of runtime.MemStats without stopping the world.
func Read() *Memory {
	read := func(name string) int64 {
		sample := []metrics.Sample{{Name: name}}
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64())
	}
	var gc debug.GCStats
	debug.ReadGCStats(&gc)
	slices.Sort(gc.Pause)
	released := read("/memory/classes/heap/released:bytes")
	return &Memory{
		heapObjects:  read("/gc/heap/objects:objects"),
		heapIdle:     read("/memory/classes/heap/free:bytes") + released,
		heapInUse:    read("/memory/classes/heap/objects:bytes") + read("/memory/classes/heap/unused:bytes"),
		heapReleased: released,
		nextGC:       read("/gc/heap/goal:bytes"),
		pauses:       gc.Pause,
		GCRuns:       gc.NumGC,
	}
}

// Gauges yields every figure but GCRuns, by its name in /stats.
func (m *Memory) Gauges() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		_ = yield("heap_objects", m.heapObjects) &&
			yield("heap_idle_bytes", m.heapIdle) &&
			yield("heap_in_use_bytes", m.heapInUse) &&
			yield("heap_released_bytes", m.heapReleased) &&
			yield("gc_pause_usec_100", m.pauseMicroseconds(100)) &&
			yield("gc_pause_usec_99", m.pauseMicroseconds(99)) &&
			yield("gc_pause_usec_95", m.pauseMicroseconds(95)) &&
			yield("next_gc_bytes", m.nextGC)
	}
}

// pauseMicroseconds returns a percentile of the pauses, by nearest rank.
func (m *Memory) pauseMicroseconds(percent int) int64 {
	if len(m.pauses) == 0 {
		return 0
	}
	rank := (len(m.pauses)*percent + 99) / 100
	return m.pauses[rank-1].Microseconds()
}
