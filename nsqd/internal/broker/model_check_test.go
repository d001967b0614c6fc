package broker

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// observe lists all that a topic or a channel holds, by key.
func (w *world) observe(real administered) map[int]Message {
	w.looking = true
	defer func() { w.looking = false }()
	found, states := map[int]Message{}, []State{Ready}
	if _, isChannel := real.(*Channel); isChannel {
		states = append(states, InFlight, Deferred, Dead)
	}
	for _, state := range states {
		for q, more := (Query{State: state, Limit: 90}), true; more; {
			page, err := real.List(q)
			w.require(err == nil, "listing: %v", err)
			for _, m := range page.Messages {
				key := w.identify(m.Body, m.Timestamp).key
				w.require(found[key].ID == 0, "message %d is there twice", key)
				found[key] = m
			}
			q.After, more = page.Next, page.Next != 0
		}
	}
	return found
}

func (w *world) outlived(q *modelQueue, c *modelCopy) bool {
	return q.policy.TTL > 0 && w.env.wall()-c.timestamp > int64(q.policy.TTL)
}

// compare checks the figures of /stats against the model.
func (w *world) compare() {
	if w.process.Dead() {
		return
	}
	w.looking = true
	stats := slices.DeleteFunc(w.broker.Stats(Filter{}), func(s TopicStats) bool { return strings.Contains(s.Name, "#") })
	w.looking = false
	w.require(len(stats) == len(w.topics), "%d topics, want %d", len(stats), len(w.topics))
	for _, s := range stats {
		t := w.topics[s.Name]
		w.require(t != nil && s.Paused == t.paused && len(s.Channels) == len(t.channels), "topic %+v", s)
		w.acceptDrops(t, &t.modelQueue, s.DroppedCount)
		w.require(t.inexact || s.Depth == int64(len(t.copies)), "topic %s has depth %d, want %d", t.name, s.Depth, len(t.copies))
		for _, got := range s.Channels {
			ch := t.channels[got.Name]
			w.require(ch != nil && got.Paused == ch.paused && got.ConsumerCount == len(ch.consumers), "channel %+v", got)
			if ch.ephemeral() {
				continue
			}
			w.acceptDrops(t, ch, got.DroppedCount)
			want := got
			want.ChannelCounts, want.GlobalCount = ch.counts, got.GlobalCount
			want.Depth, want.InFlightCount, want.DeferredCount, want.DeadCount = ch.census()
			if got.ChannelCounts != want.ChannelCounts || got.Depth != want.Depth ||
				got.InFlightCount != want.InFlightCount || got.DeferredCount != want.DeferredCount || got.DeadCount != want.DeadCount {
				w.require(t.inexact, "topic %s:\n got %+v\nwant %+v", t.name, got, want)
			}
		}
	}
}

// acceptDrops finds out what the broker says it has dropped, and checks that the
// policy allows each.
func (w *world) acceptDrops(t *modelTopic, q *modelQueue, dropped int64) {
	if dropped == q.counts.DroppedCount {
		return
	}
	left := w.observe(w.real(t, q))
	for _, c := range sorted(q.copies) {
		if _, kept := left[c.key]; !kept {
			w.note("    %s/%s drops %d", t.name, q.name, c.key)
			tooDeep := q.policy.DropOldest && (t.inexact || q.depth() > q.policy.MaxDepth)
			w.require(c.state == Ready && (tooDeep || w.outlived(q, c)), "message %d was dropped: %+v", c.key, c)
			q.finish(c)
			q.counts.DroppedCount++
		}
	}
	w.require(t.inexact || dropped == q.counts.DroppedCount, "%d counted as dropped, want %d", dropped, q.counts.DroppedCount)
	q.counts.DroppedCount = dropped
}

type ending string

const (
	cleanStop ending = "clean stop"
	crash     ending = "crash"
	powerLoss ending = "power loss"
)

func (w *world) restart() { w.recoverFrom(pick(w.random, cleanStop, crash, powerLoss)) }

func (w *world) stop() error {
	for len(w.consumers) > 0 {
		w.remove(w.consumers[0])
	}
	w.compare()
	return w.broker.Close()
}

func (w *world) recoverFrom(end ending) {
	w.note("%s", end)
	synced, powerLost := false, false
	if end == cleanStop {
		synced = w.stop() == nil
		if synced {
			w.saved()
			w.require(w.process.OpenFiles() == 0, "%d files are still open", w.process.OpenFiles())
		}
		if w.random.IntN(2) == 0 {
			w.note("and then power loss")
			powerLost = true
			w.disk.LosePower()
			if !synced {
				end = powerLoss
			}
		}
	}
	stopped := time.Now()
	if end == powerLoss {
		w.disk.LosePower()
	}
	time.Sleep(pick(w.random, 0, 0, time.Second))
	if w.start() {
		end, powerLost = powerLoss, true
	}

	before := w.topics
	w.adopt()
	for _, name := range slices.Sorted(maps.Keys(before)) {
		w.checkNothingLost(before[name], w.topics[name], end == powerLoss && !synced, stopped)
	}
	// A power loss may undo what was not synced, so only a quiet one is exact.
	quiet := stopped.Sub(w.lastAdmin) > 2*w.cfg.SyncTimeout && stopped.Sub(w.lastFault) > 2*w.cfg.SyncTimeout
	if !w.interrupted && (end != powerLoss || synced || quiet) {
		w.require(len(w.topics) == len(before), "%d topics, want %d", len(w.topics), len(before))
		for _, name := range slices.Sorted(maps.Keys(before)) {
			w.checkNothingUndone(before[name], w.topics[name], end != powerLoss || synced, powerLost)
		}
	}
	w.interrupted = false
	if end != powerLoss && !synced && w.lastFault.Before(time.Now()) {
		w.lastFault = time.Now() // syncs have stood still
	}
}

// start opens the broker, with crashes and faults on the way. It reports whether
// the power was lost.
func (w *world) start() (powerLost bool) {
	w.consumers, w.ticks = nil, 0
	for try := 0; ; try++ {
		w.disk.KillAfter(0)
		if w.random.IntN(5) == 0 {
			w.disk.KillAfter(1 + w.random.IntN(12))
		}
		if try == 4 {
			w.faultRate = 0
		}
		lastFault := len(w.history)
		w.process = w.disk.Start()
		w.cfg.FS = w.process
		var err error
		if w.broker, err = open(w.cfg, w.env); err == nil && !w.process.Dead() {
			w.disk.KillAfter(0)
			return powerLost
		}
		w.require(w.process.Dead() || len(w.history) > lastFault, "the start failed without a fault: %v", err)
		w.note("the start fails: %v", err)
		if w.random.IntN(2) == 0 {
			w.note("power loss during the start")
			w.disk.LosePower()
			powerLost = true
		}
	}
}

// adopt makes the model what the broker has.
func (w *world) adopt() {
	before := w.topics
	w.topics = map[string]*modelTopic{}
	w.looking = true
	for _, s := range w.broker.Stats(Filter{}) {
		t := &modelTopic{name: s.Name, modelQueue: *newModelQueue(""), channels: map[string]*modelQueue{}}
		if old := before[s.Name]; old != nil {
			t.lastID = old.lastID
		}
		t.paused, t.counts.DroppedCount = s.Paused, s.DroppedCount
		t.inexact = w.fill(t, &t.modelQueue) != s.Depth
		for _, c := range s.Channels {
			ch := newModelQueue(c.Name)
			ch.paused, ch.counts.DroppedCount, t.channels[c.Name] = c.Paused, c.DroppedCount, ch
			t.inexact = w.fill(t, ch) != c.Depth+c.DeferredCount+c.DeadCount || t.inexact
		}
		real, _ := w.broker.FindTopic(s.Name)
		for _, q := range t.queues() {
			if q.counts.DroppedCount > 0 { // dropped at the start, and not saved yet
				for key := range w.messages {
					q.mayRepeat[key] = true
				}
			}
		}
		w.require(!t.inexact || real.queue.DamagedBytes() > 0, "topic %s counts what it cannot show, and knows of no damage", s.Name)
		w.topics[s.Name] = t
	}
	w.looking = false
}

func (w *world) fill(t *modelTopic, q *modelQueue) int64 {
	real := w.real(t, q)
	q.policy, _ = real.Policy()
	for key, m := range w.observe(real) {
		c := &modelCopy{modelMessage: w.messages[key], state: m.State, id: m.ID, deliveries: m.Attempts}
		if m.Due != 0 {
			c.due = time.Now().Add(time.Duration(m.Due - w.env.wall()))
		}
		q.copies[key] = c
	}
	return int64(len(q.copies))
}

// checkNothingLost checks promises 1 and 2.
func (w *world) checkNothingLost(before, after *modelTopic, unsynced bool, stopped time.Time) {
	if after == nil {
		after = &modelTopic{}
	}
	// reaches reports whether a channel, or for "" any, has the message or will.
	reaches := func(channel string, key int) bool {
		if after.copies[key] != nil {
			return true
		}
		return slices.ContainsFunc(sorted(after.channels), func(ch *modelQueue) bool {
			return (channel == "" || ch.name == channel) && (ch.copies[key] != nil || ch.policy.DropOldest && ch.counts.DroppedCount > 0)
		}) || after.policy.DropOldest && after.counts.DroppedCount > 0
	}
	lost := map[int]bool{}
	for _, q := range before.queues() {
		owedTo := []*modelQueue{q}
		if channels := before.plainChannels(); q.name == "" && len(channels) > 0 {
			owedTo = channels
		}
		for _, c := range sorted(q.copies) {
			for _, ch := range owedTo {
				if c.answered.IsZero() || w.outlived(q, c) || reaches(ch.name, c.key) {
					continue
				}
				lost[c.key] = true
				w.require(unsynced, "%s/%s has lost message %d", before.name, ch.name, c.key)
				timely := stopped.Sub(c.answered) <= w.cfg.SyncTimeout || stopped.Sub(w.lastFault) <= 2*w.cfg.SyncTimeout
				w.require(timely, "%s/%s has lost message %d, which had time to be synced", before.name, ch.name, c.key)
			}
		}
	}
	w.require(len(lost) < w.cfg.MemQueueSize+w.cfg.SyncEvery, "%s has lost %d messages: %v", before.name, len(lost), lost)
}

// checkNothingUndone checks promises 3, 4 and 7. Without whole, only the list of
// topics and channels.
func (w *world) checkNothingUndone(before, after *modelTopic, whole, powerLost bool) {
	w.require(after != nil && len(after.channels) == len(before.plainChannels()), "topic %s came back as %+v", before.name, after)
	for _, old := range before.queues() {
		now := &after.modelQueue
		if old.name != "" {
			now = after.channels[old.name]
		}
		w.require(now != nil && now.paused == old.paused && now.policy == old.policy, "%s/%s came back as %+v", before.name, old.name, now)
		if !whole {
			continue
		}
		for _, c := range sorted(now.copies) {
			was := old.copies[c.key]
			if was == nil {
				w.require(old.mayRepeat[c.key] || c.answered.IsZero() && (c.inDoubt || powerLost), "%s/%s repeats message %d", before.name, old.name, c.key)
				if !old.mayRepeat[c.key] && !powerLost && !now.policy.DropOldest {
					w.require(!slices.ContainsFunc(c.batch, func(key int) bool { return now.copies[key] == nil }), "only part of a publish was kept")
				}
				continue
			}
			if was.unsaved {
				continue
			}
			w.require(c.deliveries == was.deliveries && (c.state == Dead) == (was.state == Dead), "%+v came back as %+v", was, c)
			if delayed := was.state != InFlight && was.state != Dead && was.due.After(time.Now()); w.clockSteps == 0 {
				w.require(delayed == !c.due.IsZero() && (!delayed || c.due.Equal(was.due)), "%+v came back as %+v", was, c)
			}
		}
	}
}

// drainAndStop checks that all that is owed gets delivered, and that then the
// disk and the memory are given back.
func (w *world) drainAndStop() {
	w.note("drain")
	w.disk.KillAfter(0)
	w.heal()
	w.pass(2 * time.Second)
	w.compare()
	w.require(w.broker.Health() == nil, "still unhealthy: %v", w.broker.Health())
	if t, err := w.broker.FindTopic("e#ephemeral"); err == nil {
		w.require(t.Delete() == nil, "deleting the ephemeral topic")
	}
	for len(w.consumers) > 0 {
		w.remove(w.consumers[0])
	}
	for _, t := range sorted(w.topics) {
		_, err := w.real(t, &t.modelQueue).(*Topic).Channel("x")
		w.require(err == nil, "creating a channel: %v", err)
		w.channel(t, "x")
		w.compare()
		for _, q := range t.queues() {
			real := w.real(t, q)
			w.require(real.SetPolicy(nil) == nil && real.SetPaused(false) == nil, "resetting %s/%s", t.name, q.name)
			q.paused, q.policy = false, Policy{}
			t.pump()
		}
		for _, ch := range t.plainChannels() {
			c := &modelConsumer{topic: t, channel: ch, timeout: time.Hour, ready: 1 << 20}
			c.Consumer, err = w.broker.Subscribe(t.name, ch.name, Subscription{Sink: c, MsgTimeout: c.timeout})
			w.require(err == nil, "subscribing: %v", err)
			ch.consumers, w.consumers = append(ch.consumers, c), append(w.consumers, c)
			c.SetReady(c.ready)
			_, err = c.Consumer.channel.EmptyDead()
			w.require(err == nil, "emptying the dead: %v", err)
			maps.DeleteFunc(ch.copies, func(_ int, c *modelCopy) bool { return c.state == Dead })
		}
	}
	time.Sleep(2*time.Hour*time.Duration(w.clockSteps) + time.Minute) // past every delay
	w.pass(queueScanInterval)
	w.deliver()
	for _, c := range w.consumers {
		w.finish(c, c.held())
		w.require(len(c.channel.copies) == 0, "%s/%s never delivered %v", c.topic.name, c.channel.name, c.channel.copies)
	}
	w.pass(7 * time.Second)
	names, _ := w.process.List("/" + DirName)
	names = slices.DeleteFunc(names, func(name string) bool { return name == "journal.tmp" || strings.HasPrefix(name, "catalog") })
	w.require(len(names) == 2, "files of a drained node: %v", names)
	w.require(w.broker.NodeStats().DiskBytes == 0 && w.broker.NodeStats().MemBytes == 0, "a drained node has %+v", w.broker.NodeStats())
	w.require(w.process.OpenFiles() <= 4, "a drained node has %d files open", w.process.OpenFiles())
	w.require(w.stop() == nil, "the last stop failed")
}
