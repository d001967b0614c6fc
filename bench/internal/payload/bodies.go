// Package payload makes numbered message bodies, and proves cheaply that each
// one arrived exactly once and unchanged.
package payload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// MinSize is the smallest body: its number alone.
const MinSize = 8

// poolPeriod is more than any compressor looks back, and fits a core's cache.
const poolPeriod = 256 << 10

// Bodies derives a body from its number: the number in eight letters, then a
// slice of a fixed random pool at an offset that the number gives. No body
// holds a newline, so they can also travel as lines.
type Bodies struct {
	size, spread int
	pool         []byte
}

// New returns bodies of size to size+spread bytes. They are random bytes, or
// with text set, words that compress about as JSON does.
func New(size, spread int, text bool) *Bodies {
	source := rand.NewChaCha8([32]byte{})
	pool := make([]byte, poolPeriod+size+spread)
	if text {
		fillWithText(pool, rand.New(source))
	} else {
		source.Read(pool)
		pool = bytes.ReplaceAll(pool, []byte("\n"), []byte(" "))
	}
	return &Bodies{size: max(size, MinSize), spread: spread, pool: pool}
}

func fillWithText(pool []byte, random *rand.Rand) {
	keys := []string{"user_id", "session", "event", "referrer", "amount", "created_at", "region", "status"}
	for len(pool) > 0 {
		field := fmt.Sprintf(`"%s":"%x",`, keys[random.IntN(len(keys))], random.IntN(1<<(4+random.IntN(24))))
		pool = pool[copy(pool, field):]
	}
}

// Append appends the body numbered n.
func (b *Bodies) Append(dst []byte, n uint32) []byte {
	return append(binary.BigEndian.AppendUint64(dst, spell(n)), b.filling(n)...)
}

// Verify returns the number of a body, or an error if any byte of it is wrong.
func (b *Bodies) Verify(body []byte) (uint32, error) {
	if len(body) >= MinSize {
		letters := binary.BigEndian.Uint64(body)
		if n := read(letters); spell(n) == letters && bytes.Equal(body[MinSize:], b.filling(n)) {
			return n, nil
		}
	}
	return 0, fmt.Errorf("damaged body of %d bytes, starting %.24q", len(body), body)
}

func (b *Bodies) filling(n uint32) []byte {
	size := b.size
	if b.spread > 0 {
		size += int(Mix(n) % uint32(b.spread+1))
	}
	// With its halves added and an odd stride, each bit of n moves the offset.
	offset := int((n + n>>16) * uint32((b.size+b.spread)|1) % poolPeriod)
	return b.pool[offset : offset+size-MinSize]
}

// Mix maps consecutive numbers to evenly scattered ones.
func Mix(n uint32) uint32 { return n * 0x9e3779b1 }

// spell gives each four bits of n a byte of their own, from '@' to 'O'.
func spell(n uint32) uint64 {
	x := uint64(n)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	return x | 0x4040404040404040
}

// read undoes spell.
func read(x uint64) uint32 {
	x &= 0x0f0f0f0f0f0f0f0f
	x = (x | x>>4) & 0x00ff00ff00ff00ff
	x = (x | x>>8) & 0x0000ffff0000ffff
	return uint32(x | x>>16)
}
