// Package protocol owns NSQ's wire formats: names, frames, messages and their
// IDs, command lines and MPUB bodies. It does no I/O of its own.
//
// A frame, and the message that a frame of type FrameMessage holds:
//
//	| size 4 | type 4 | data                                 |
//	                  | timestamp 8 | attempts 2 | ID 16 | body |
//
// Integers are big-endian, and size counts everything after itself.
package protocol

import "encoding/binary"

// The four bytes with which a client opens a connection.
const (
	MagicV1 = "  V1" // to nsqlookupd
	MagicV2 = "  V2" // to nsqd
)

// Responses that clients match exactly.
const (
	OK        = "OK"
	Heartbeat = "_heartbeat_"
	CloseWait = "CLOSE_WAIT"
)

// A FrameType says what a frame's data is.
type FrameType uint32

// The frame types.
const (
	FrameResponse FrameType = iota
	FrameError
	FrameMessage
)

// FrameHeaderSize is the length of a frame's size and type.
const FrameHeaderSize = 8

// AppendFrame appends one frame to dst.
func AppendFrame[T string | []byte](dst []byte, kind FrameType, data T) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(4+len(data)))
	dst = binary.BigEndian.AppendUint32(dst, uint32(kind))
	return append(dst, data...)
}
