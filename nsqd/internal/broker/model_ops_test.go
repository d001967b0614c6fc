package broker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing/synctest"
	"time"

	"nsq/internal/protocol"
)

var (
	topicNames   = []string{"a", "a", "a", "b"}
	channelNames = []string{"x", "x", "y", "z#ephemeral"}
)

func (w *world) step() {
	ops := []struct {
		weight int
		do     func()
	}{
		{22, w.publish}, {7, w.subscribe}, {3, w.setReady}, {14, w.deliver}, {20, w.answer}, {2, w.disconnect},
		{12, w.wait}, {3, w.runSyncs}, {7, w.administer}, {3, w.mend}, {2, w.useEphemeralTopic},
		{3, w.disturb}, {2, w.restart},
	}
	n := w.random.IntN(100)
	for _, op := range ops {
		n -= op.weight
		if n < 0 {
			op.do()
			break
		}
	}
	if w.process.Dead() {
		w.recoverFrom(pick(w.random, crash, powerLoss))
	}
	w.compare()
}

func (w *world) fault(op, path string) error {
	if w.looking || w.faultRate == 0 || w.random.Float64() > w.faultRate {
		return nil
	}
	w.note("    fail %s %s", op, path)
	w.lastFault = time.Now()
	if op == "open" || op == "create" {
		return syscall.EMFILE
	}
	return syscall.EIO
}

// mayFail checks that an error has a cause in the disk.
func (w *world) mayFail(err error) bool {
	if err != nil {
		w.note("    error: %v", err)
		w.require(errors.Is(err, ErrDiskError) || errors.Is(err, ErrDiskFull), "unexpected error: %v", err)
		w.require(!w.lastFault.IsZero() || w.process.Dead(), "error without a fault: %v", err)
	}
	return err != nil
}

func (w *world) disturb() {
	switch w.random.IntN(7) {
	case 0, 1:
		w.faultRate = pick(w.random, 0.02, 0.2)
		w.note("faults at %v", w.faultRate)
	case 2:
		w.note("the disk is nearly full")
		w.disk.SetCapacity(w.disk.Used() + w.random.IntN(3000) + 1)
		w.lastFault = time.Now().Add(time.Hour)
	case 3:
		step := pick(w.random, -time.Hour, -time.Second, time.Hour)
		w.note("the clock steps by %v", step)
		w.wallOffset, w.clockSteps = w.wallOffset+step, w.clockSteps+1
	case 4:
		w.note("a kill is coming")
		w.disk.KillAfter(1 + w.random.IntN(25))
	default:
		w.heal()
	}
}

func (w *world) heal() {
	w.note("the disk is well")
	w.faultRate = 0
	w.disk.SetCapacity(0)
	if w.lastFault.After(time.Now()) {
		w.lastFault = time.Now()
	}
}

// topic returns a topic on both sides, or nil if it could not be created.
func (w *world) topic(name string) (*modelTopic, *Topic) {
	real, err := w.broker.Topic(name)
	if w.mayFail(err) {
		w.interrupted = w.process.Dead()
		return nil, nil
	}
	if w.topics[name] == nil {
		w.topics[name] = &modelTopic{name: name, modelQueue: *newModelQueue(""), channels: map[string]*modelQueue{}}
		w.lastAdmin = time.Now()
	}
	return w.topics[name], real
}

func (w *world) channel(t *modelTopic, name string) *modelQueue {
	if t.channels[name] == nil {
		t.channels[name] = newModelQueue(name)
		t.pump()
		w.lastAdmin = time.Now()
	}
	return t.channels[name]
}

func (w *world) newBatch(delay time.Duration) (batch *Batch, messages []*modelMessage) {
	batch = w.broker.NewBatch()
	var keys []int
	for range pick(w.random, 1, 1, 1, 3, 12, 70) {
		m := &modelMessage{key: len(w.messages), timestamp: w.env.wall()}
		m.body = fmt.Sprintf("%d:%s", m.key, strings.Repeat(string(rune('a'+m.key%26)), pick(w.random, 0, 5, 5, 40, 40, 300)))
		if w.random.IntN(150) == 0 {
			m.body += strings.Repeat("+", 9000)
		}
		if delay > 0 {
			m.due = time.Now().Add(delay)
		}
		w.require(batch.Add([]byte(m.body), delay) == nil, "no room in a batch")
		w.messages, messages, keys = append(w.messages, m), append(messages, m), append(keys, m.key)
	}
	for _, m := range messages {
		m.batch = keys
	}
	return batch, messages
}

// publishAndSync runs a publish, and the syncs that it waits for.
func (w *world) publishAndSync(t *Topic, batch *Batch) error {
	defer batch.Release()
	result := make(chan error, 1)
	go func() { result <- t.Publish(batch) }()
	for {
		synctest.Wait()
		if len(result) > 0 {
			return <-result
		}
		w.require(w.runLane(urgent), "a publisher waits, and no sync is queued")
	}
}

func (w *world) runLane(l lane) (ran bool) {
	s := &w.broker.syncer
	ran = s.queues[l].Len() > 0
	s.workers[l]++
	s.work(l)
	return ran
}

func (w *world) runSyncs() {
	w.note("urgent syncs run")
	w.runLane(urgent)
}

func (w *world) publish() {
	t, real := w.topic(pick(w.random, topicNames...))
	if t == nil {
		return
	}
	delay := pick(w.random, 0, 0, 0, 0, 300*time.Millisecond, 4*time.Second)
	batch, messages := w.newBatch(delay)
	w.note("publish %d to %d on %s, delay %v", messages[0].key, len(w.messages)-1, t.name, delay)
	full := slices.ContainsFunc(t.queues(), func(q *modelQueue) bool {
		handsOn := q.name == "" && !t.paused && len(t.channels) > 0
		return refuses(q.policy) && !handsOn && q.depth()+int64(len(messages)) > q.policy.MaxDepth
	})
	before := real.messageCount
	err := w.publishAndSync(real, batch)
	w.require(t.inexact || full == errors.Is(err, ErrQueueFull), "the model is full: %v, and the broker says: %v", full, err)
	for _, m := range messages {
		m.inDoubt = err != nil && (w.process.Dead() || w.faultRate > 0)
	}
	if errors.Is(err, ErrQueueFull) || w.mayFail(err) && real.messageCount == before {
		return
	}
	if !t.paused && len(t.channels) > 0 && len(t.plainChannels()) == 0 {
		return // for ephemeral channels alone
	}
	for _, m := range messages {
		if err == nil {
			m.answered = time.Now()
		}
		t.copies[m.key] = &modelCopy{modelMessage: m, state: Ready, due: m.due}
	}
	firstID := real.lastID - protocol.ID(len(messages)-1)
	w.require(firstID > t.lastID, "ID %v after %v", firstID, t.lastID)
	if err == nil {
		t.lastID = real.lastID
	}
	t.pump()
}

func (w *world) subscribe() {
	t, _ := w.topic(pick(w.random, topicNames...))
	if t == nil {
		return
	}
	name := pick(w.random, channelNames...)
	c := &modelConsumer{topic: t, timeout: pick(w.random, time.Second, 3*time.Second), ready: pick(w.random, 1, 5, 100)}
	w.note("subscribe to %s/%s with RDY %d", t.name, name, c.ready)
	var err error
	if c.Consumer, err = w.broker.Subscribe(t.name, name, Subscription{Sink: c, MsgTimeout: c.timeout}); w.mayFail(err) {
		w.interrupted = w.process.Dead()
		return
	}
	c.channel = w.channel(t, name)
	c.channel.consumers, w.consumers = append(c.channel.consumers, c), append(w.consumers, c)
	c.SetReady(c.ready)
}

func (w *world) someConsumer() *modelConsumer {
	if len(w.consumers) == 0 {
		return nil
	}
	return pick(w.random, w.consumers...)
}

func (w *world) setReady() {
	if c := w.someConsumer(); c != nil {
		c.ready = pick(w.random, 0, 2, 30)
		w.note("RDY %d on %s/%s", c.ready, c.topic.name, c.channel.name)
		c.SetReady(c.ready)
	}
}

func (w *world) disconnect() {
	if c := w.someConsumer(); c != nil {
		w.note("a consumer leaves %s/%s", c.topic.name, c.channel.name)
		w.remove(c)
	}
}

func (w *world) remove(c *modelConsumer) {
	c.Consumer.Close()
	isIt := func(other *modelConsumer) bool { return other == c }
	ch := c.channel
	w.consumers, ch.consumers = slices.DeleteFunc(w.consumers, isIt), slices.DeleteFunc(ch.consumers, isIt)
	if w.cfg.RequeueOnDisconnect {
		for _, held := range c.held() {
			ch.putBack(held, 0)
		}
	}
	if ch.ephemeral() && len(ch.consumers) == 0 && c.topic.channels[ch.name] == ch {
		delete(c.topic.channels, ch.name)
	}
}

func (c *modelConsumer) held() (held []*modelCopy) {
	for _, m := range c.channel.copies {
		if m.owner == c {
			held = append(held, m)
		}
	}
	slices.SortFunc(held, func(a, b *modelCopy) int { return a.key - b.key })
	return held
}

// deliver takes messages for the consumers that have been woken, and only those.
func (w *world) deliver() {
	w.note("deliver")
	for slices.ContainsFunc(w.consumers, func(c *modelConsumer) bool { return c.woken }) {
		if c := w.someConsumer(); c.woken {
			c.woken = false
			out, more := c.Take(nil, pick(w.random, 100, 100_000))
			c.woken = c.woken || more
			if out == nil {
				continue
			}
			for m := protocol.Message(out.B); len(m) > 0; m = m.Next() {
				w.received(c, m)
			}
			out.Put()
			w.require(c.channel.ephemeral() || len(c.held()) <= c.ready, "more in flight than RDY %d", c.ready)
		}
	}
	if w.process.Dead() {
		return
	}
	w.compare()
	for _, c := range w.consumers {
		idle := !c.channel.ephemeral() && !c.channel.paused && !c.Consumer.channel.unread && len(c.held()) < c.ready
		w.require(!idle || c.channel.depth() == 0, "a consumer of %s/%s is idle while messages wait", c.topic.name, c.channel.name)
	}
}

// identify returns the message with that body, which must be intact.
func (w *world) identify(body []byte, timestamp int64) *modelMessage {
	key := -1
	fmt.Sscanf(string(body[:min(len(body), 8)]), "%d:", &key)
	w.require(key >= 0 && key < len(w.messages), "a damaged body: %q", body)
	m := w.messages[key]
	whole := m.body == string(body) || len(body) == maxListedBody && strings.HasPrefix(m.body, string(body))
	w.require(whole && m.timestamp == timestamp, "message %d is damaged", key)
	return m
}

func (w *world) received(c *modelConsumer, frame protocol.Message) {
	ch, m := c.channel, w.identify(frame.Body(), frame.Timestamp())
	w.note("    %s/%s gets %d, attempt %d", c.topic.name, ch.name, m.key, frame.Attempts())
	got := ch.copies[m.key]
	if ch.ephemeral() {
		got = &modelCopy{modelMessage: m, state: Ready, deliveries: frame.Attempts() - 1}
		ch.copies[m.key] = got
	}
	w.require(got != nil && got.state == Ready && !ch.paused, "message %d was not to be delivered: %+v", m.key, got)
	w.require(frame.Attempts() == got.deliveries+1, "message %d has had %d deliveries", m.key, got.deliveries)
	w.require(got.id == 0 || got.id == frame.ID(), "message %d has changed its ID", m.key)
	w.require(!w.outlived(ch, got), "message %d has outlived its TTL", m.key)
	if got.inOrder {
		w.require(m.key > ch.lastFirst, "message %d first came after %d", m.key, ch.lastFirst)
		ch.lastFirst = m.key
	}
	got.state, got.owner, got.id, got.deliveries = InFlight, c, frame.ID(), frame.Attempts()
	got.started, got.due, got.inOrder, got.unsaved = time.Now(), time.Now().Add(c.timeout), false, true
}

// answer has a consumer finish, requeue or touch some of what it holds.
func (w *world) answer() {
	c := w.someConsumer()
	if c == nil {
		return
	}
	held, share := c.held(), pick(w.random, 0.3, 0.9, 1)
	if w.random.IntN(3) == 0 {
		w.random.Shuffle(len(held), func(i, j int) { held[i], held[j] = held[j], held[i] })
	}
	var finished []*modelCopy
	for _, m := range held {
		switch {
		case w.random.Float64() < share:
			finished = append(finished, m)
		case w.random.IntN(3) == 0:
			w.note("TOUCH %d", m.key)
			w.require(c.Touch(m.id) == nil, "TOUCH failed")
			m.due = time.Now().Add(c.timeout)
			if m.due.Sub(m.started) > w.cfg.MaxMsgTimeout {
				m.due = m.started.Add(w.cfg.MaxMsgTimeout)
			}
		case w.random.IntN(2) == 0:
			delay := pick(w.random, 0, 200*time.Millisecond, 30*time.Second)
			w.note("REQ %d for %v", m.key, delay)
			w.require(c.Requeue(m.id, delay) == nil, "REQ failed")
			c.channel.counts.RequeueCount++
			c.channel.putBack(m, delay)
		}
	}
	w.finish(c, finished)
}

func (w *world) finish(c *modelConsumer, finished []*modelCopy) {
	var ids []protocol.ID
	for _, m := range finished {
		w.note("FIN %d on %s/%s", m.key, c.topic.name, c.channel.name)
		ids = append(ids, m.id)
		c.channel.finish(m)
		c.channel.counts.FinishCount++
		if lent := c.topic.copies[m.key]; lent != nil && c.channel.ephemeral() {
			c.topic.finish(lent)
		}
	}
	if len(ids) > 0 {
		n, err := c.Finish(append(ids, ids[0]))
		w.require(n == len(ids) && err == ErrNotInFlight, "finished %d of %d and one again: %v", n, len(ids), err)
	}
}

func (w *world) wait() {
	d := pick(w.random, 100*time.Millisecond, 300*time.Millisecond, 1100*time.Millisecond, 3*time.Second, 8*time.Second)
	w.note("wait %v", d)
	w.pass(d)
}

// pass lets time go by, and does what Run would.
func (w *world) pass(d time.Duration) {
	b := w.broker
	for ; d > 0 && !w.process.Dead(); d -= queueScanInterval {
		time.Sleep(queueScanInterval)
		b.queueScan()
		for _, t := range w.topics {
			for _, ch := range t.channels {
				ch.expire()
			}
		}
		w.ticks++
		if w.ticks%3 == 0 {
			w.compare() // to learn what has been dropped
			if b.checkpoint() == nil {
				w.saved()
			}
			b.tidy()
		}
		if w.ticks%5 == 0 {
			b.syncer.startTimed()
			w.runLane(timed)
		}
		if w.ticks%10 == 0 {
			b.syncState()
		}
	}
}

// saved notes that nothing so far may be repeated after a crash.
func (w *world) saved() {
	for _, t := range w.topics {
		for _, q := range t.queues() {
			clear(q.mayRepeat)
			for _, c := range q.copies {
				c.unsaved = false
			}
		}
	}
}

// useEphemeralTopic checks that one disturbs nothing, and delivers what it takes.
func (w *world) useEphemeralTopic() {
	w.note("use an ephemeral topic")
	real, err := w.broker.Topic("e#ephemeral")
	w.require(err == nil, "creating an ephemeral topic: %v", err)
	c := &modelConsumer{}
	c.Consumer, err = w.broker.Subscribe(real.name, pick(w.random, channelNames...), Subscription{Sink: c, MsgTimeout: time.Hour})
	w.require(err == nil, "subscribing to an ephemeral topic: %v", err)
	defer c.Consumer.Close()
	batch, _ := w.newBatch(0)
	w.require(w.publishAndSync(real, batch) == nil, "an ephemeral topic refused a publish")
	c.SetReady(pick(w.random, 2, 500))
	if out, _ := c.Take(nil, 1<<20); out != nil {
		for m := protocol.Message(out.B); len(m) > 0; m = m.Next() {
			w.identify(m.Body(), m.Timestamp())
			c.Finish([]protocol.ID{m.ID()})
		}
	}
}
