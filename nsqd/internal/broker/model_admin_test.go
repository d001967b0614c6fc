package broker

import (
	"errors"
	"slices"
	"time"
)

// administered is what topics and channels have in common for an operator.
type administered interface {
	SetPaused(bool) error
	SetPolicy(*Policy) error
	Policy() (Policy, PolicySource)
	Empty() error
	Delete() error
	List(Query) (Page, error)
}

func (w *world) real(t *modelTopic, q *modelQueue) administered {
	topic, err := w.broker.FindTopic(t.name)
	w.require(err == nil, "topic %s is missing", t.name)
	if q.name == "" {
		return topic
	}
	ch, err := topic.FindChannel(q.name)
	w.require(err == nil, "channel %s/%s is missing", t.name, q.name)
	return ch
}

func (w *world) someQueue() (*modelTopic, *modelQueue) {
	if len(w.topics) == 0 {
		return nil, nil
	}
	t := pick(w.random, sorted(w.topics)...)
	return t, pick(w.random, t.queues()...)
}

// tookEffect reports whether to apply a change to the model. One that the
// process died in may have been made, so it is applied, and may be found undone.
func (w *world) tookEffect(err error) bool {
	w.lastAdmin, w.interrupted = time.Now(), w.process.Dead()
	return !w.mayFail(err) || w.interrupted
}

func (w *world) administer() {
	t, q := w.someQueue()
	if t == nil {
		return
	}
	real := w.real(t, q)
	switch w.random.IntN(8) {
	case 0, 1, 2, 3:
		w.note("pause %s/%s: %v", t.name, q.name, !q.paused)
		if w.tookEffect(real.SetPaused(!q.paused)) {
			q.paused = !q.paused
			t.pump()
		}
	case 4:
		p := pick(w.random, Policy{}, Policy{MaxDepth: 15}, Policy{MaxDepth: 15, DropOldest: true}, Policy{TTL: 2 * time.Second})
		if q.name != "" {
			p.MaxAttempts = w.random.IntN(3)
		}
		w.note("policy of %s/%s: %+v", t.name, q.name, p)
		if w.tookEffect(real.SetPolicy(&p)) {
			q.policy = p
		}
	case 5, 6:
		w.note("empty %s/%s", t.name, q.name)
		if w.tookEffect(real.Empty()) {
			clear(q.copies)
			clear(q.mayRepeat)
		} else if topic, ok := real.(*Topic); ok && topic.backlog.Len() == 0 {
			for _, c := range q.copies { // emptied, but not saved
				q.finish(c)
			}
		}
	case 7:
		w.note("delete %s/%s", t.name, q.name)
		if !w.tookEffect(real.Delete()) {
			return
		}
		delete(t.channels, q.name)
		if q.name == "" {
			delete(w.topics, t.name)
		}
		for _, c := range slices.Clone(w.consumers) {
			if c.topic == t && (q.name == "" || c.channel == q) {
				w.require(c.closed || w.interrupted, "a consumer of what was deleted is still open")
				w.remove(c)
			}
		}
	}
}

// mend deletes or retries single messages.
func (w *world) mend() {
	t, q := w.someQueue()
	if t == nil || q.name == "" || len(q.copies) == 0 {
		return
	}
	ch, chosen := w.real(t, q).(*Channel), []*modelCopy{pick(w.random, sorted(q.copies)...)}
	id := w.observe(ch)[chosen[0].key].ID
	op := pick(w.random, "delete", "delete", "retry", "retry", "retry dead", "empty dead")
	w.note("%s %d on %s/%s", op, chosen[0].key, t.name, q.name)
	var err error
	switch op {
	case "delete":
		err = ch.DeleteMessage(id)
	case "retry":
		err = ch.RetryMessage(id)
		if state := chosen[0].state; state == Ready || state == InFlight {
			w.require(errors.Is(err, ErrMessageNotFound) || w.mayFail(err), "retried a message that is %s", state)
			return
		}
	default:
		chosen = slices.DeleteFunc(sorted(q.copies), func(c *modelCopy) bool { return c.state != Dead })
		mend := map[string]func() (int, error){"retry dead": ch.RetryDead, "empty dead": ch.EmptyDead}[op]
		var n int
		n, err = mend()
		w.require(n == len(chosen) || t.inexact, "%d dead messages, want %d", n, len(chosen))
	}
	failed := w.mayFail(err)
	var now map[int]Message
	if failed && !w.process.Dead() {
		now = w.observe(ch)
	}
	for _, c := range chosen {
		switch {
		case now != nil && now[c.key].State == c.state: // it failed before the change
		case op == "delete" || op == "empty dead":
			delete(q.copies, c.key)
			if failed {
				q.mayRepeat[c.key] = true
			}
		default:
			if c.state == Dead {
				c.deliveries = 0
			}
			c.state, c.due, c.unsaved = Ready, time.Time{}, failed
		}
	}
}
