package broker

// An Urgency says how much a consumer's grant would gain from waiting for more.
type Urgency int

// The urgencies.
const (
	Few    Urgency = iota // a write would cost more than the messages do
	Plenty                // they are worth a write
	Full                  // they fill a write, or the consumer's RDY
)

const (
	plentyGrant = 64
	fullGrant   = 1024
)

// room returns how many more messages may be set aside for c.
func (c *Consumer) room() uint64 {
	if c.blocked {
		return 0
	}
	return c.limit - min(c.inFlight+c.grant, c.limit)
}

// enlist lines c up for messages, if it has room for any.
func (ch *Channel) enlist(c *Consumer) {
	if !c.listed && c.room() > 0 {
		c.listed = true
		ch.ready[c.locality].Push(c)
	}
}

// revoke takes back what is left of c's grant.
func (ch *Channel) revoke(c *Consumer) { ch.spend(c, c.grant) }

func (ch *Channel) spend(c *Consumer, n uint64) {
	ch.granted -= n
	c.grant -= n
}

// dispatch shares the waiting messages among the consumers that have room, in
// equal parts and in turn, nearest first. A grant is only a count: which
// messages a consumer gets is settled when it takes them, so they leave in order.
func (ch *Channel) dispatch() {
	if ch.entry.Paused || ch.unread {
		return
	}
	for locality := SameZone; locality >= Global; locality-- {
		for list := &ch.ready[locality]; list.Len() > 0 && ch.granted < ch.depth(); {
			consumers := uint64(list.Len())
			share := (ch.depth() - ch.granted + consumers - 1) / consumers
			for ; consumers > 0 && ch.granted < ch.depth(); consumers-- {
				c := list.Pop()
				c.listed = false
				ch.grant(c, min(share, c.room(), ch.depth()-ch.granted))
				ch.enlist(c)
			}
		}
	}
}

func (ch *Channel) grant(c *Consumer, n uint64) {
	if n == 0 {
		return
	}
	idle := c.grant == 0
	c.grant += n
	ch.granted += n
	if urgency := c.urgency(); idle || urgency > c.told {
		c.told = urgency
		c.sink.Wake(urgency)
	}
}

func (c *Consumer) urgency() Urgency {
	switch {
	case c.room() == 0 || c.grant >= fullGrant:
		return Full
	case c.grant >= plentyGrant:
		return Plenty
	}
	return Few
}
