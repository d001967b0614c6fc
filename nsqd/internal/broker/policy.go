package broker

import (
	"errors"
	"regexp"

	"nsq/internal/diskqueue"
	"nsq/internal/protocol"
	"nsq/internal/ranges"
	"nsq/nsqd/internal/state"
)

// A Policy limits a topic or a channel. A zero field is no limit, and none may
// be negative.
type Policy = state.Policy

// A Rule supplies the policy of the channels that it matches, or with no
// Channel of the topics, unless they have a stored one.
type Rule struct {
	Topic, Channel *regexp.Regexp
	Policy         Policy
}

// A PolicySource says where the policy in force comes from.
type PolicySource string

// The sources of a policy.
const (
	PolicyStored PolicySource = "stored"
	PolicyConfig PolicySource = "config"
	PolicyNone   PolicySource = "none"
)

func refuses(p Policy) bool { return p.MaxDepth > 0 && !p.DropOldest }

// policyFor returns the policy in force for a topic, or for its channel.
func (b *Broker) policyFor(stored *Policy, topic, channel string) (p Policy, source PolicySource) {
	source = PolicyNone
	if stored != nil {
		p, source = *stored, PolicyStored
	}
	for _, rule := range *b.rules.Load() {
		if source == PolicyNone && rule.Topic.MatchString(topic) &&
			(rule.Channel == nil) == (channel == "") && (channel == "" || rule.Channel.MatchString(channel)) {
			p, source = rule.Policy, PolicyConfig
		}
	}
	if protocol.Ephemeral(channel) && p.MaxDepth > 0 {
		p.DropOldest = true // it never refuses a publish
	}
	return p, source
}

// SetRules replaces the rules. The first that matches wins.
func (b *Broker) SetRules(rules []Rule) {
	b.adminMu.Lock()
	defer b.adminMu.Unlock()
	b.rules.Store(&rules)
	for _, t := range b.topics() {
		t.mu.Lock()
		t.applyPolicy()
		for _, ch := range t.channels {
			ch.mu.Lock()
			ch.applyPolicy()
			ch.mu.Unlock()
		}
		t.mu.Unlock()
	}
}

func (t *Topic) applyPolicy() {
	t.policy, _ = t.broker.policyFor(t.entry.Policy, t.name, "")
	t.trim()
}

func (ch *Channel) applyPolicy() {
	ch.policy, _ = ch.topic.broker.policyFor(ch.entry.Policy, ch.topic.name, ch.name)
	ch.changed()
}

// Policy returns the policy in force.
func (t *Topic) Policy() (Policy, PolicySource) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.broker.policyFor(t.entry.Policy, t.name, "")
}

// Policy returns the policy in force.
func (ch *Channel) Policy() (Policy, PolicySource) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	return ch.topic.broker.policyFor(ch.entry.Policy, ch.topic.name, ch.name)
}

// SetPolicy stores p and keeps it, or for nil removes the stored policy.
func (t *Topic) SetPolicy(p *Policy) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.applyPolicy()
	return t.update(func(e *state.Entry) { e.Policy = p })
}

// SetPolicy stores p and keeps it, or for nil removes the stored policy.
func (ch *Channel) SetPolicy(p *Policy) error {
	ch.topic.mu.Lock()
	defer ch.topic.mu.Unlock()
	return ch.update(func(e *state.Entry) { e.Policy = p })
}

// A knownAge is the timestamp of the record that was last asked about, which
// saves reading it again while it stays the oldest.
type knownAge struct {
	lo, hi    uint64
	published int64 // Unix ns; 0 if the messages are gone
}

func ageOf(r diskqueue.Record) knownAge { return knownAge{r.First, r.End, r.Frames.Timestamp()} }

// age returns known if it covers the first of those messages, and otherwise
// reads their age. The caller holds no lock.
func (s source) age(known knownAge, oldest ranges.Range) (knownAge, error) {
	if known.lo <= oldest.Lo && oldest.Lo < known.hi {
		return known, nil
	}
	block, err := s.read(oldest.Lo, oldest.Len())
	if gap, ok := errors.AsType[*diskqueue.GapError](err); ok {
		return knownAge{lo: oldest.Lo, hi: min(gap.Next, oldest.Hi)}, nil
	} else if err != nil {
		return known, err
	}
	defer block.Release()
	r, _ := block.Seek(oldest.Lo)
	return ageOf(r), nil
}

// maxExpiredRecords bounds one topic's or channel's share of a round of tidy.
const maxExpiredRecords = 1 << 14

// dropExpired drops the waiting messages that have outlived their policy's TTL.
// Take drops them too, so none is delivered in between.
func (t *Topic) dropExpired() {
	t.source().dropExpired(t.broker, &t.policy, &t.oldest,
		func() ranges.Range {
			s, _ := t.backlog.Seek(0)
			return ranges.Range{Lo: s.Lo, Hi: s.Hi}
		},
		func(lo, hi uint64) { t.droppedCount += t.drop(lo, hi) })
	for _, ch := range t.channelList() {
		ch.source().dropExpired(t.broker, &ch.policy, &ch.oldest, ch.oldestWaiting, ch.dropWaiting)
	}
}

// dropExpired uses its arguments under the source's lock.
func (s source) dropExpired(b *Broker, policy *Policy, known *knownAge, oldest func() ranges.Range, drop func(lo, hi uint64)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; policy.TTL > 0 && i < maxExpiredRecords; i++ {
		first, before := oldest(), *known
		if first.Len() == 0 {
			return
		}
		if i == 0 {
			first.Hi = first.Lo + 1 // most rounds need no more
		}
		s.mu.Unlock()
		age, err := s.age(before, first)
		s.mu.Lock()
		*known = age
		if err != nil || policy.TTL == 0 || b.env.wall()-age.published <= int64(policy.TTL) {
			return
		}
		if oldest().Lo == first.Lo { // else it has been taken or handed on meanwhile
			drop(first.Lo, age.hi)
		}
	}
}
