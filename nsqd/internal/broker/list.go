package broker

import (
	"bytes"

	"nsq/internal/diskqueue"
	"nsq/internal/protocol"
	"nsq/internal/ranges"
	"nsq/nsqd/internal/state"
)

// A State is where an unfinished message is in its channel.
type State string

// The states.
const (
	Ready    State = "ready"
	InFlight State = "in_flight"
	Deferred State = "deferred"
	Dead     State = "dead"
)

// What one listing may look at and show.
const (
	maxListedRanges = 1 << 12
	maxSearchBytes  = 64 << 20
	maxListedBody   = 4 << 10
)

// A Query chooses messages to list.
type Query struct {
	State    State // ignored for a topic
	Limit    int
	After    uint64 // an earlier Page's Next
	ID       *protocol.ID
	Contains []byte
}

// A Page is part of a listing, oldest first. The work for one is bounded, so a
// search may have a Next although it has found few messages or none.
type Page struct {
	Messages []Message
	Next     uint64 // 0 at the end
}

// A Message is what a listing shows of one.
type Message struct {
	ID        protocol.ID
	State     State
	Timestamp int64  // Unix ns
	Attempts  uint16 // deliveries so far
	Size      int
	Body      []byte // cut short, unless the query has an ID
	Due       int64  // Unix ns, or 0
	Client    string // who has it in flight
}

// standing is what the broker knows of a message that its frame does not say.
type standing struct {
	state  State
	mark   state.Mark
	fresh  bool // the frame has the attempts
	client string
}

// A selection is the messages that one listing looks at.
type selection struct {
	ranges.Map[standing]
	end uint64 // it is complete below this number
}

// selectFrom adds to sel a bounded number of m's ranges between lo and sel.end.
func selectFrom[V comparable](sel *selection, m *ranges.Map[V], lo uint64, standingOf func(V) standing) {
	n := 0
	for s := range m.Within(lo, sel.end) {
		n++
		if n > maxListedRanges {
			sel.end = s.Lo
			sel.Delete(sel.end, ranges.End)
			return
		}
		sel.Put(s.Lo, s.Hi, standingOf(s.Value))
	}
}

// List shows messages in the topic's own backlog. It changes nothing.
func (t *Topic) List(q Query) (Page, error) { return t.source().list(t.broker, q, t.selectBacklog) }

func (t *Topic) selectBacklog(sel *selection, lo uint64) {
	t.collectLent()
	selectFrom(sel, &t.backlog, lo, func(due int64) standing {
		return standing{state: Ready, mark: state.Waiting(0).Until(due), fresh: true}
	})
}

// List shows the channel's messages in one state. It changes nothing.
func (ch *Channel) List(q Query) (Page, error) {
	return ch.source().list(ch.topic.broker, q, func(sel *selection, lo uint64) { ch.selectState(sel, lo, q.State) })
}

func (ch *Channel) selectState(sel *selection, lo uint64, st State) {
	marked := func(m state.Mark) standing { return standing{state: st, mark: m} }
	switch st {
	case InFlight:
		var all ranges.Map[standing]
		for r := range ch.inFlight.heap.All() {
			for s := range r.numbers() {
				all.Put(s.Lo, s.Hi, standing{state: st, mark: state.Waiting(r.attempts), client: r.owner.address})
			}
		}
		selectFrom(sel, &all, lo, func(s standing) standing { return s })
	case Deferred:
		selectFrom(sel, &ch.deferred, lo, marked)
	case Dead:
		selectFrom(sel, &ch.dead, lo, marked)
	default:
		selectFrom(sel, &ch.fresh.Map, lo, func(struct{}) standing { return standing{state: Ready, fresh: true} })
		selectFrom(sel, &ch.requeued, lo, marked)
	}
}

// list calls choose under the source's lock, and reads without it.
func (s source) list(b *Broker, q Query, choose func(sel *selection, lo uint64)) (page Page, err error) {
	var within ranges.Set
	if q.ID == nil {
		within.Add(0, ranges.End)
	} else if within, err = s.numbersOf(*q.ID); err != nil {
		return page, err
	}
	var sel selection
	s.mu.Lock()
	for r := range within.Within(q.After, ranges.End) {
		sel.end = r.Hi
		choose(&sel, r.Lo)
		if sel.end < r.Hi {
			page.Next = sel.end
		}
	}
	s.mu.Unlock()

	at, searched := b.moment(), 0
	err = diskqueue.Each(&sel.Map, s.read, func(number uint64, m protocol.Message, _ int64) bool {
		if len(page.Messages) == q.Limit || searched > maxSearchBytes {
			page.Next = number
			return false
		}
		searched += len(m)
		if bytes.Contains(m.Body(), q.Contains) {
			st, _ := sel.Get(number)
			page.Messages = append(page.Messages, st.describe(m, at, q.ID != nil))
		}
		return true
	})
	return page, err
}

func (st standing) describe(m protocol.Message, at moment, whole bool) Message {
	body := m.Body()
	if !whole {
		body = body[:min(len(body), maxListedBody)]
	}
	return Message{
		ID: m.ID(), State: st.state, Timestamp: m.Timestamp(), Attempts: st.deliveries(m),
		Size: len(m.Body()), Body: bytes.Clone(body), Due: at.unixNano(st.mark.Due()), Client: st.client,
	}
}

func (st standing) deliveries(m protocol.Message) uint16 {
	if st.fresh {
		return m.Attempts() - 1
	}
	return st.mark.Deliveries()
}

// numbersOf returns the numbers of the messages with that ID, finished or not.
// There is more than one only if an import brought a duplicate.
func (s source) numbersOf(id protocol.ID) (numbers ranges.Set, err error) {
	candidates, err := s.queue.Locate(id)
	if err != nil {
		return numbers, err
	}
	s.mu.Lock()
	for held := range s.held.All() {
		if b := held.Value; b.Record(0).Frames.ID() <= id && id < b.Record(b.Records()-1).Frames.ID()+protocol.MaxRun {
			candidates.Add(held.Lo, held.Hi)
		}
	}
	s.mu.Unlock()
	err = diskqueue.Each(&candidates.Map, s.read, func(number uint64, m protocol.Message, _ int64) bool {
		if m.ID() == id {
			numbers.Add(number, number+1)
		}
		return true
	})
	return numbers, err
}
