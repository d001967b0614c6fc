package diskqueue

import (
	"sort"
	"sync"

	"nsq/internal/fifo"
)

// The operating system caches files too, so these need only cover consumers
// that keep up.
const (
	maxCachedBytes = 32 << 20 // for the whole store
	maxRecentBytes = 4 << 20  // for one queue's latest appends
	maxReadBlocks  = 8        // for one queue's latest reads
)

// MemBytes returns the size of all cached and held blocks.
func (s *Store) MemBytes() int64 { return s.cachedBytes.Load() + s.heldBytes.Load() }

// Hold retains b as the only copy of its messages, unless that would pass the
// store's memory limit. Held blocks take precedence over cached ones, and one
// that is held several times counts once.
func (s *Store) Hold(b *Block) bool {
	if b.holds.Add(1) == 1 && s.heldBytes.Add(int64(b.Size())) > s.cfg.MaxMemBytes {
		s.Unhold(b.Retain())
		return false
	}
	b.Retain()
	return true
}

// CanHold reports whether Hold would succeed just now.
func (s *Store) CanHold(b *Block) bool {
	return s.heldBytes.Load()+int64(b.Size()) <= s.cfg.MaxMemBytes
}

// Unhold undoes a Hold.
func (s *Store) Unhold(b *Block) {
	if b.holds.Add(-1) == 0 {
		s.heldBytes.Add(-int64(b.Size()))
	}
	b.Release()
}

func (s *Store) cacheRoom() int64 {
	return min(maxCachedBytes, s.cfg.MaxMemBytes-s.heldBytes.Load()) - s.cachedBytes.Load()
}

// A cache keeps the blocks that one queue last wrote and read.
type cache struct {
	store *Store

	mu     sync.Mutex
	recent blockList // in order of number
	read   blockList
}

type blockList struct {
	fifo.List[*Block]
	bytes int
	stale int // how many of the blocks were there at the last expire
}

// Cached returns a block with message n if there is one in memory, or else nil.
// It does no I/O. The caller releases the block.
func (q *Queue) Cached(n uint64) *Block {
	c := &q.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	recent := c.recent.Items()
	if i := sort.Search(len(recent), func(i int) bool { return recent[i].First() > n }); i > 0 && recent[i-1].End() > n {
		return recent[i-1].Retain()
	}
	for _, b := range c.read.Items() {
		if b.Has(n) {
			return b.Retain()
		}
	}
	return nil
}

// Remember caches the block that was just appended, for readers that keep up.
// They have all passed the numbers below wanted, so those buffers are used again
// while the processor still has them.
func (q *Queue) Remember(b *Block, wanted uint64) {
	c := &q.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.recent.bytes > 0 && (c.recent.bytes+b.Size() > maxRecentBytes || c.recent.Items()[0].End() <= wanted) {
		c.evict(&c.recent)
	}
	c.add(&c.recent, b)
}

func (c *cache) addRead(b *Block) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.read.Len() == maxReadBlocks {
		c.evict(&c.read)
	}
	c.add(&c.read, b)
}

func (c *cache) add(l *blockList, b *Block) {
	for c.store.cacheRoom() < int64(b.Size()) {
		if l.bytes == 0 {
			return
		}
		c.evict(l)
	}
	l.Push(b.Retain())
	l.bytes += b.Size()
	c.store.cachedBytes.Add(int64(b.Size()))
}

func (c *cache) evict(l *blockList) {
	b := l.Pop()
	l.stale, l.bytes = max(l.stale-1, 0), l.bytes-b.Size()
	c.store.cachedBytes.Add(-int64(b.Size()))
	b.Release()
}

// expire drops the blocks that were there at its last call already, or all.
func (c *cache) expire(all bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range []*blockList{&c.recent, &c.read} {
		for l.bytes > 0 && (all || l.stale > 0 || c.store.cacheRoom() < 0) {
			c.evict(l)
		}
		l.stale = l.Len()
		if l.stale == 0 {
			*l = blockList{}
		}
	}
}
