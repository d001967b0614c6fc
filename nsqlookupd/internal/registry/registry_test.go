package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"nsq/internal/protocol"
)

const (
	inactiveAfter = 5 * time.Second
	tombstoneLife = 3 * time.Second
)

// A fact is one row of the model. Without a host it says that a name exists.
type fact struct{ host, topic, channel string }

// The model is the lifetimes' rules over one flat table.
type model struct {
	now        time.Time
	seen       map[string]time.Time
	facts      map[fact]bool
	tombstones map[fact]time.Time
}

func (m *model) add(host, topic, channel string) {
	for _, f := range []fact{{"", topic, ""}, {"", topic, channel}, {host, topic, ""}, {host, topic, channel}} {
		m.facts[f] = true
	}
}

func (m *model) drop(match func(fact) bool) (dropped []fact) {
	for f := range m.facts {
		if match(f) {
			dropped = append(dropped, f)
			delete(m.facts, f)
			delete(m.tombstones, f)
		}
	}
	return dropped
}

func (m *model) dropName(topic, channel string) {
	m.drop(func(f fact) bool { return f.topic == topic && (channel == "" || f.channel == channel) })
}

// expire drops those of the names that are ephemeral and have no producer.
func (m *model) expire(names []fact) {
	for _, n := range names {
		held := false
		for host := range m.seen {
			held = held || m.facts[fact{host, n.topic, n.channel}]
		}
		if !held && (protocol.Ephemeral(n.channel) || n.channel == "" && protocol.Ephemeral(n.topic)) {
			m.dropName(n.topic, n.channel)
		}
	}
}

func (m *model) active(host string) bool { return !m.now.After(m.seen[host].Add(inactiveAfter)) }

func (m *model) hidden(host, topic string) bool {
	return m.now.Before(m.tombstones[fact{host, topic, ""}].Add(tombstoneLife))
}

// report states everything that can be asked, in the words of observe.
func (m *model) report() (lines []string) {
	listed := make(map[string]bool)
	for f := range m.facts {
		switch {
		case f.host == "":
			lines = append(lines, fmt.Sprint("name ", f.topic, " ", f.channel))
			continue
		case f.channel == "" && m.active(f.host):
			lines = append(lines, fmt.Sprint("node ", f.host, " ", f.topic, " ", m.hidden(f.host, f.topic)))
			if !m.hidden(f.host, f.topic) {
				lines = append(lines, "lookup "+f.topic+" "+f.host, "counted "+f.topic)
				listed["lookup * "+f.host] = true
			}
		}
		lines = append(lines, fmt.Sprint("registered ", f, !m.tombstones[f].IsZero()))
	}
	for host := range m.seen {
		lines = append(lines, fmt.Sprint("registered ", fact{host: host}, false))
	}
	return slices.AppendSeq(lines, maps.Keys(listed))
}

func observe(r *Registry, now time.Time) (lines []string) {
	for _, topic := range append(r.Topics(), AllTopics) {
		channels, producers, _ := r.Lookup(topic, now)
		for _, p := range producers {
			lines = append(lines, "lookup "+topic+" "+p.Info.BroadcastAddress)
		}
		if topic != AllTopics {
			for _, channel := range append(channels, "") {
				lines = append(lines, fmt.Sprint("name ", topic, " ", channel))
			}
		}
	}
	for n := range r.Nodes(now) {
		for i, topic := range n.Topics {
			lines = append(lines, fmt.Sprint("node ", n.Info.BroadcastAddress, " ", topic, " ", n.Tombstones[i]))
		}
	}
	for _, reg := range r.Registrations() {
		lines = append(lines, fmt.Sprint("registered ", fact{reg.Info.BroadcastAddress, reg.Topic, reg.Channel}, !reg.TombstonedAt.IsZero()))
	}
	for topic, n := range r.Stats(now).Listed {
		lines = append(lines, slices.Repeat([]string{"counted " + topic}, n)...)
	}
	return lines
}

func TestAgainstModel(t *testing.T) {
	var (
		hosts    = rapid.SampledFrom([]string{"a", "::1"})
		topics   = rapid.SampledFrom([]string{"t", "u#ephemeral"})
		channels = rapid.SampledFrom([]string{"", "c", "d#ephemeral"})
	)
	rapid.Check(t, func(t *rapid.T) {
		r := New(inactiveAfter, tombstoneLife)
		m := model{time.Unix(1e9, 0), map[string]time.Time{}, map[fact]bool{}, map[fact]time.Time{}}
		producers := make(map[string]*Producer)
		connected := func(t *rapid.T) (string, *Producer) {
			host := hosts.Draw(t, "host")
			if producers[host] == nil {
				producers[host], m.seen[host] = r.Join(Info{BroadcastAddress: host, HTTPPort: 1}, m.now), m.now
			}
			return host, producers[host]
		}
		name := func(t *rapid.T) (string, string) { return topics.Draw(t, "topic"), channels.Draw(t, "channel") }

		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) { m.now = m.now.Add(time.Duration(rapid.IntRange(1, 6).Draw(t, "s")) * time.Second) },
			"ping": func(t *rapid.T) {
				host, p := connected(t)
				p.Ping(m.now)
				m.seen[host] = m.now
			},
			"register": func(t *rapid.T) {
				host, p := connected(t)
				topic, channel := name(t)
				r.Register(p, topic, channel)
				m.add(host, topic, channel)
			},
			"unregister": func(t *rapid.T) {
				host, p := connected(t)
				topic, channel := name(t)
				r.Unregister(p, topic, channel)
				left := m.drop(func(f fact) bool {
					return f.host == host && f.topic == topic && (channel == "" || f.channel == channel)
				})
				m.expire(append(left, fact{host, topic, channel}))
			},
			"leave": func(t *rapid.T) {
				host, p := connected(t)
				r.Leave(p)
				delete(producers, host)
				delete(m.seen, host)
				m.expire(m.drop(func(f fact) bool { return f.host == host }))
			},
			"create": func(t *rapid.T) {
				topic, channel := name(t)
				r.Create(topic, channel)
				m.add("", topic, channel)
			},
			"delete": func(t *rapid.T) {
				topic, channel := name(t)
				if channel == "" {
					r.DeleteTopic(topic)
				} else if known := r.DeleteChannel(topic, channel); known != m.facts[fact{"", topic, channel}] {
					t.Fatalf("DeleteChannel returned %t", known)
				}
				m.dropName(topic, channel)
			},
			"tombstone": func(t *rapid.T) {
				node, topic := rapid.SampledFrom([]string{"a:1", "a:2", "::1:1", "[::1]:1"}).Draw(t, "node"), topics.Draw(t, "topic")
				r.Tombstone(topic, node, m.now)
				if f := (fact{strings.Trim(strings.TrimSuffix(node, ":1"), "[]"), topic, ""}); m.facts[f] {
					m.tombstones[f] = m.now
				}
			},
			"": func(t *rapid.T) {
				got, want := observe(r, m.now), m.report()
				slices.Sort(got)
				if slices.Sort(want); !slices.Equal(got, want) {
					t.Fatalf("got  %q\nwant %q", got, want)
				}
			},
		})
	})
}
