package broker

import (
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/protocol"
	"nsq/internal/vfs/faultfs"
)

// The model test runs random operations and faults on a broker, and keeps beside
// it a plain account of who is owed what. While the broker runs the two must
// agree exactly. After a restart the promises say how far they may differ, and
// the model goes on from what the broker has.
//
// The test plays the part of Run and of the sync workers, on fake time, so a
// seed always does the same.

var (
	firstSeed = flag.Uint64("seed", 0, "the model test's first seed")
	seedCount = flag.Uint64("seeds", 150, "how many seeds the model test runs")
)

func TestModel(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount && !t.Failed(); seed++ {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, seed)
			for range 40 + w.random.IntN(200) {
				w.step()
			}
			w.drainAndStop()
		})
	}
}

type modelMessage struct {
	key       int // rises with publish order
	body      string
	batch     []int // the keys of its publish
	timestamp int64
	due       time.Time
	answered  time.Time // zero if it was refused
	inDoubt   bool      // it was refused by a disk that may not have let that be undone
}

// A modelCopy is a message in one channel, or in a topic's backlog.
type modelCopy struct {
	*modelMessage
	state      State
	id         protocol.ID // once seen
	deliveries uint16
	due        time.Time // of a delay, or the deadline in flight
	started    time.Time
	owner      *modelConsumer
	inOrder    bool // promise 7 applies
	unsaved    bool // changed since the last checkpoint
}

// A modelQueue is a channel or, with no name, a topic's backlog.
type modelQueue struct {
	name      string
	paused    bool
	policy    Policy
	copies    map[int]*modelCopy
	mayRepeat map[int]bool // gone since the last checkpoint
	consumers []*modelConsumer
	lastFirst int // the key of the latest first delivery
	counts    ChannelCounts
}

type modelTopic struct {
	name string
	modelQueue
	channels map[string]*modelQueue
	lastID   protocol.ID
	inexact  bool // power loss has left messages that are counted but unreadable
}

type modelConsumer struct {
	*Consumer
	topic   *modelTopic
	channel *modelQueue
	ready   int
	timeout time.Duration
	woken   bool
	closed  bool
}

func (c *modelConsumer) Wake(Urgency)       { c.woken = true }
func (c *modelConsumer) Close()             { c.closed = true }
func (c *modelConsumer) RemoteAddr() string { return "model" }

type world struct {
	t       *testing.T
	seed    uint64
	random  *rand.Rand
	history []string

	disk    *faultfs.Disk
	process *faultfs.Process
	cfg     Config
	env     environment
	broker  *Broker

	topics    map[string]*modelTopic
	messages  []*modelMessage // by key
	consumers []*modelConsumer
	ticks     int

	wallOffset  time.Duration
	clockSteps  int
	faultRate   float64
	looking     bool      // the test itself is reading, so no call fails
	lastFault   time.Time // or the last moment when syncs could not keep time
	lastAdmin   time.Time
	interrupted bool // the process died in the middle of an administrative change
}

func newWorld(t *testing.T, seed uint64) *world {
	r := rand.New(rand.NewPCG(seed, 1))
	w := &world{t: t, seed: seed, random: r, disk: faultfs.NewDisk(r), topics: map[string]*modelTopic{}}
	w.wallOffset = 27 * 365 * 24 * time.Hour
	w.cfg = Config{
		DataPath: "/", Log: slog.New(slog.DiscardHandler), NodeID: 5,
		MemQueueSize: pick(r, 0, 0, 8, 1000), SyncEvery: pick(r, 1, 4, 20), SyncTimeout: 2 * time.Second,
		MaxBytesPerFile: pick[int64](r, 600, 4000, 40_000), MaxMemBytes: pick[int64](r, 4000, 1<<20, 1<<20),
		MaxOpenFiles:       pick[int64](r, 0, 1),
		ScanSelectionCount: pick(r, 1, 20), ScanWorkers: 1,
		MaxMsgTimeout: 5 * time.Second, RequeueOnDisconnect: r.IntN(3) == 0,
	}
	w.env = environment{
		wall:   func() int64 { return time.Now().Add(w.wallOffset).UnixNano() },
		random: r.Uint64, reserveBytes: 8 << 10,
	}
	if *seedCount == 1 {
		w.cfg.Log = slog.New(slog.NewTextHandler(w, nil))
	}
	w.disk.SetFault(w.fault)
	w.start()
	return w
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func sorted[K string | int, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, k := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[k])
	}
	return values
}

func (w *world) Write(line []byte) (int, error) {
	w.note("    %s", strings.TrimSpace(string(line)))
	return len(line), nil
}

func (w *world) note(format string, args ...any) {
	w.history = append(w.history, fmt.Sprintf(format, args...))
}

func (w *world) require(ok bool, format string, args ...any) {
	if !ok {
		w.t.Helper()
		w.t.Fatalf("%s\n%s\nrepeat with: go test ./nsqd/internal/broker -run TestModel -seed=%d -seeds=1",
			strings.Join(w.history, "\n"), fmt.Sprintf(format, args...), w.seed)
	}
}

func newModelQueue(name string) *modelQueue {
	return &modelQueue{name: name, copies: map[int]*modelCopy{}, mayRepeat: map[int]bool{}, lastFirst: -1}
}

func (q *modelQueue) ephemeral() bool { return protocol.Ephemeral(q.name) }

func (q *modelQueue) census() (ready, inFlight, deferred, dead int64) {
	for _, c := range q.copies {
		switch c.state {
		case Ready:
			ready++
		case InFlight:
			inFlight++
		case Deferred:
			deferred++
		case Dead:
			dead++
		}
	}
	return ready, inFlight, deferred, dead
}

func (q *modelQueue) depth() int64 {
	ready, _, _, _ := q.census()
	return ready
}

func (q *modelQueue) finish(c *modelCopy) {
	delete(q.copies, c.key)
	q.mayRepeat[c.key] = true
}

func (q *modelQueue) putBack(c *modelCopy, delay time.Duration) {
	c.owner, c.unsaved, c.due = nil, true, time.Now().Add(delay)
	switch limit := q.policy.MaxAttempts; {
	case limit > 0 && int(c.deliveries) >= limit:
		c.state = Dead
	case delay > 0:
		c.state = Deferred
	default:
		c.state = Ready
	}
}

func (t *modelTopic) plainChannels() []*modelQueue {
	return slices.DeleteFunc(sorted(t.channels), (*modelQueue).ephemeral)
}

func (t *modelTopic) queues() []*modelQueue { return append(t.plainChannels(), &t.modelQueue) }

// pump hands the backlog to the plain channels. What ephemeral ones hold is not
// modelled, only that they cost the others nothing.
func (t *modelTopic) pump() {
	channels := t.plainChannels()
	if t.paused || len(channels) == 0 {
		return
	}
	for _, ch := range channels {
		maps.Copy(ch.mayRepeat, t.mayRepeat)
		for key, c := range t.copies {
			handed := *c
			handed.inOrder = c.due.IsZero()
			if c.due.After(time.Now()) {
				handed.state = Deferred
			}
			ch.copies[key] = &handed
			ch.counts.MessageCount++
		}
	}
	clear(t.copies)
}

// expire is the model's queueScan.
func (q *modelQueue) expire() {
	now := time.Now()
	for _, c := range q.copies {
		switch {
		case c.state == Ready || c.due.After(now):
		case c.state == InFlight:
			q.counts.TimeoutCount++
			q.putBack(c, 0)
		case c.state == Deferred:
			c.state = Ready
		}
	}
}
