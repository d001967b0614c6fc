package payload

import (
	"fmt"
	"math/bits"
	"sync"
)

// A Tally records which of a range of numbers have arrived. It is safe for
// concurrent use.
type Tally struct {
	first, count uint32

	mu   sync.Mutex // guards seen
	seen []uint64
}

// NewTally expects count numbers from first on.
func NewTally(first uint32, count int) *Tally {
	return &Tally{first: first, count: uint32(count), seen: make([]uint64, (count+63)/64)}
}

// Mark records numbers, and fails at one that is unexpected or was seen before.
// No benchmark crashes a server or lets a message time out, so a repeat is a
// fault too.
func (t *Tally) Mark(numbers ...uint32) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, n := range numbers {
		i := n - t.first
		if i >= t.count {
			return fmt.Errorf("message %d was not published to this topic", n)
		}
		word, bit := &t.seen[i/64], uint64(1)<<(i%64)
		if *word&bit != 0 {
			return fmt.Errorf("message %d arrived twice", n)
		}
		*word |= bit
	}
	return nil
}

// Audit fails unless every number has arrived.
func (t *Tally) Audit() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	missing := int(t.count)
	for _, word := range t.seen {
		missing -= bits.OnesCount64(word)
	}
	if missing > 0 {
		return fmt.Errorf("%d of %d messages never arrived", missing, t.count)
	}
	return nil
}
