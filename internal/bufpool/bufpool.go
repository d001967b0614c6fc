// Package bufpool lends byte buffers, so that whatever is idle holds none.
package bufpool

import (
	"math/bits"
	"sync"
)

// Capacities rise by quarters between powers of two, so that a 1 MiB message
// and its header do not take 2 MiB.
const (
	minSize   = 512
	maxPooled = 16 << 20
)

var pools [4 * 25]sync.Pool

// A Buffer is borrowed bytes. Its user may reslice B but not replace it.
type Buffer struct{ B []byte }

// Get returns an empty buffer with room for at least size bytes, whose old
// contents are still there.
func Get(size int) *Buffer {
	class, capacity := classOf(size)
	if capacity <= maxPooled {
		if b, ok := pools[class].Get().(*Buffer); ok {
			return b
		}
	}
	return &Buffer{B: make([]byte, 0, capacity)}
}

// Capacity returns how much room Get(size) really takes.
func Capacity(size int) int {
	_, capacity := classOf(size)
	return capacity
}

// Put gives the buffer back. A nil one is ignored.
func (b *Buffer) Put() {
	if b != nil && cap(b.B) <= maxPooled {
		class, _ := classOf(cap(b.B))
		b.B = b.B[:0]
		pools[class].Put(b)
	}
}

// Grow returns a buffer with b's contents and room for n more bytes: b itself,
// or else another, and then b is given back. b may be nil.
func (b *Buffer) Grow(n int) *Buffer {
	switch {
	case b == nil:
		return Get(n)
	case len(b.B)+n <= cap(b.B):
		return b
	}
	return b.Move(max(len(b.B)+n, 2*len(b.B)))
}

// Move gives b back and returns its contents in a buffer from Get(size).
func (b *Buffer) Move(size int) *Buffer {
	moved := Get(size)
	moved.B = append(moved.B, b.B...)
	b.Put()
	return moved
}

func classOf(size int) (class, capacity int) {
	n := uint(max(size, minSize) - 1)
	shift := bits.Len(n) - 3
	quarters := int(n>>shift) + 1 // 5 to 8
	return 4*shift + quarters - 5, quarters << shift
}
