package wire

import (
	"encoding/binary"
	"strconv"
	"time"
)

// AppendBody appends a size and the bytes that it counts.
func AppendBody(dst, body []byte) []byte {
	dst, mark := BeginBody(dst)
	dst = append(dst, body...)
	EndBody(dst, mark)
	return dst
}

// BeginBody appends room for a size. Append the body and pass mark to EndBody.
func BeginBody(dst []byte) (_ []byte, mark int) {
	return append(dst, 0, 0, 0, 0), len(dst)
}

// EndBody fills in the size that BeginBody left open.
func EndBody(dst []byte, mark int) {
	binary.BigEndian.PutUint32(dst[mark:], uint32(len(dst)-mark-4))
}

// AppendPUB appends the line of a PUB, or of a DPUB if delay is not zero. A
// body must follow.
func AppendPUB(dst []byte, topic string, delay time.Duration) []byte {
	if delay == 0 {
		return append(append(append(dst, "PUB "...), topic...), '\n')
	}
	return appendDelay(append(append(dst, "DPUB "...), topic...), delay)
}

// BeginMPUB appends an MPUB up to its count. Append that many bodies and pass
// mark to EndBody.
func BeginMPUB(dst []byte, topic string, count int) (_ []byte, mark int) {
	dst, mark = BeginBody(append(append(append(dst, "MPUB "...), topic...), '\n'))
	return binary.BigEndian.AppendUint32(dst, uint32(count)), mark
}

// appendDelay ends a command line with a delay.
func appendDelay(dst []byte, delay time.Duration) []byte {
	return append(strconv.AppendInt(append(dst, ' '), delay.Milliseconds(), 10), '\n')
}
