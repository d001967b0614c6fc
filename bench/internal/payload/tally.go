package payload

import (
	"fmt"
	"math/bits"
)

// A Tally records which of a range of numbers one receiver has seen. Receivers
// that share a channel keep one each, so that they share no memory, and Audit
// puts them together.
type Tally struct {
	first, count uint32
	seen         []uint64
}

// NewTally expects count numbers from first on.
func NewTally(first uint32, count int) *Tally {
	return &Tally{first: first, count: uint32(count), seen: make([]uint64, (count+63)/64)}
}

// Mark records n. It fails if n is unexpected or was seen before.
func (t *Tally) Mark(n uint32) error {
	i := n - t.first
	if i >= t.count {
		return fmt.Errorf("message %d was not published to this topic", n)
	}
	word, bit := &t.seen[i/64], uint64(1)<<(i%64)
	if *word&bit != 0 {
		return fmt.Errorf("message %d arrived twice", n)
	}
	*word |= bit
	return nil
}

// Audit fails unless each number was seen by exactly one of the tallies, which
// must all be of one range. No benchmark crashes a server or lets a message
// time out, so a repeat is a fault too.
func Audit(tallies ...*Tally) error {
	var distinct, total int
	for i := range tallies[0].seen {
		var union uint64
		for _, t := range tallies {
			union |= t.seen[i]
			total += bits.OnesCount64(t.seen[i])
		}
		distinct += bits.OnesCount64(union)
	}
	if want := int(tallies[0].count); distinct != want || total != want {
		return fmt.Errorf("of %d messages, %d never arrived and %d arrived again", want, want-distinct, total-distinct)
	}
	return nil
}
