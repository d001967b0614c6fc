package protocol

import "encoding/binary"

// IDSize is the length of an ID on the wire.
const IDSize = 16

// An ID names a message within its topic. On the wire it is 16 lower-case hex
// digits.
//
//	| ticks of 2^20 ns since idEpoch 42 | node 10 | sequence 12 |
type ID uint64

const (
	idEpoch      = 1288834974288
	tickShift    = 22
	sequenceBits = 12

	// MaxRun is the most consecutive IDs there can be: one tick's worth.
	MaxRun = 1 << sequenceBits
)

// FirstID returns the lowest ID that node can issue at the given Unix time.
func FirstID(unixNano int64, node int) ID {
	return ID(max(unixNano>>20-idEpoch, 0))<<tickShift | ID(node)<<sequenceBits
}

// NextRun returns the first of n consecutive IDs above last, for n up to
// MaxRun. clock is FirstID of the present. When the sequence runs out or the
// clock has stepped back, the IDs run ahead of the clock.
func NextRun(last, clock ID, n int) ID {
	switch {
	case clock > last:
		return clock
	case (last^clock)%(1<<tickShift) < MaxRun && last%MaxRun+ID(n) < MaxRun:
		return last + 1 // the same node, and room in the tick
	default:
		return (last>>tickShift+1)<<tickShift | clock%(1<<tickShift)
	}
}

// String returns the ID as it is on the wire.
func (id ID) String() string {
	var text [IDSize]byte
	id.put(text[:])
	return string(text[:])
}

// ParseID reads an ID as it is on the wire.
func ParseID(text []byte) (id ID, ok bool) {
	if len(text) != IDSize {
		return 0, false
	}
	high, low := binary.BigEndian.Uint64(text), binary.BigEndian.Uint64(text[8:])
	h, l := fromHex(high), fromHex(low)
	return ID(h)<<32 | ID(l), toHex(h) == high && toHex(l) == low
}

func (id ID) put(dst []byte) {
	binary.BigEndian.PutUint64(dst[8:], toHex(uint32(id)))
	binary.BigEndian.PutUint64(dst, toHex(uint32(id>>32)))
}

// Every message is stamped and every FIN is parsed, so these two convert eight
// digits at a time, where encoding/hex takes one. See BenchmarkID.

const eachByte = 0x0101010101010101

func toHex(v uint32) uint64 {
	x := uint64(v)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & (0x0f * eachByte)
	letters := (x + 6*eachByte) >> 4 & eachByte
	return x + '0'*eachByte + letters*('a'-'0'-10)
}

// fromHex is the inverse of toHex, and returns nonsense for other input.
func fromHex(digits uint64) uint32 {
	x := (digits + 9*(digits>>6&eachByte)) & (0x0f * eachByte)
	x = (x | x>>4) & 0x00ff00ff00ff00ff
	x = (x | x>>8) & 0x0000ffff0000ffff
	return uint32(x | x>>16)
}
