package cluster

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// listingTime is how long a listing keeps asking nodes for more before it
// returns a short page.
const listingTime = 500 * time.Millisecond

// A Message is one that a node holds.
type Message struct {
	Node      string `json:"node"`
	ID        string `json:"id"`
	State     string `json:"state"`
	Timestamp int64  `json:"timestamp"`
	Attempts  int    `json:"attempts"`
	Size      int    `json:"size"`
	Body      string `json:"body"` // base64
	Due       int64  `json:"due,omitempty"`
	Client    string `json:"client,omitempty"`
}

// A Search selects messages. Empty fields do not narrow it.
type Search struct {
	Target
	State, ID, Contains string
	Limit               int
}

// A Cursor holds, by node name, where a listing goes on. Nodes that are not in
// it have nothing more; nil is the start.
type Cursor map[string]string

// Messages returns a page of the messages on the nodes, oldest first. The page
// may be short or empty, and may exceed the limit by less than one message a
// node; the listing is at its end when the cursor is empty.
func (q *Query) Messages(ctx context.Context, nodes []Node, s Search, after Cursor) ([]Message, Cursor, error) {
	var messages []Message
	for deadline := time.Now().Add(listingTime); ; {
		if after != nil {
			nodes = slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return after[n.Name()] == "" })
		}
		if len(nodes) == 0 {
			after = nil
			break
		}
		share := (s.Limit - len(messages) + len(nodes) - 1) / len(nodes)
		pages, errs := each(nodes, func(node Node) (page, error) { return q.page(ctx, node, s, after[node.Name()], share) })
		if err := q.settleAdded(errs); err != nil {
			return nil, nil, err
		}
		after = make(Cursor)
		for i, p := range pages {
			messages = append(messages, p.Messages...)
			if p.Next != "" {
				after[nodes[i].Name()] = p.Next
			}
		}
		if len(messages) >= s.Limit || time.Now().After(deadline) {
			break
		}
	}
	slices.SortStableFunc(messages, func(a, b Message) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
	return messages, after, nil
}

type page struct {
	Messages []Message `json:"messages"`
	Next     string    `json:"next"`
}

func (q *Query) page(ctx context.Context, node Node, s Search, after string, limit int) (page, error) {
	c := s.call(http.MethodGet, "messages")
	for name, value := range map[string]string{"state": s.State, "id": s.ID, "contains": s.Contains, "after": after, "limit": strconv.Itoa(limit)} {
		if value != "" {
			c.query.Set(name, value)
		}
	}
	var p page
	if err := q.sendGuarded(ctx, node, c, &p); err != nil {
		return page{}, err
	}
	for i := range p.Messages {
		p.Messages[i].Node = node.Name()
	}
	return p, nil
}

// ActOnMessage does "delete" or "retry" to one message of a channel on a node.
func (q *Query) ActOnMessage(ctx context.Context, node Node, t Target, id, action string) error {
	c := t.call(http.MethodPost, "message/"+action)
	c.query.Set("id", id)
	return q.settleAdded(q.toNodes(ctx, []Node{node}, c))
}

// ActOnDead does "retry" or "empty" to a channel's dead messages on all of its
// nodes, and returns how many there were.
func (q *Query) ActOnDead(ctx context.Context, t Target, action string) (int64, error) {
	nodes, err := q.Producers(ctx, t.Topic)
	if err != nil {
		return 0, err
	}
	counts, errs := each(nodes, func(node Node) (int64, error) {
		var reply struct{ Count int64 }
		err := q.sendGuarded(ctx, node, t.call(http.MethodPost, "dead/"+action), &reply)
		return reply.Count, err
	})
	var total int64
	for _, n := range counts {
		total += n
	}
	return total, q.settleAdded(errs)
}
