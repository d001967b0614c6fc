package protocol

import "encoding/binary"

// Offsets within a message frame.
const (
	timestampAt = FrameHeaderSize
	attemptsAt  = timestampAt + 8
	idAt        = attemptsAt + 2

	// MessageHeaderSize is the length of a message frame without its body.
	MessageHeaderSize = idAt + IDSize
)

// A Message is a message frame, as it is sent and as it is stored. It may be
// followed by more frames, which its methods leave alone.
type Message []byte

// Init makes m the frame of a first delivery with a body of that size.
func (m Message) Init(bodySize int) {
	m.SetAttempts(1)
	binary.BigEndian.PutUint64(m, uint64(MessageHeaderSize-4+bodySize)<<32|uint64(FrameMessage))
}

// Size returns the length of the whole frame.
func (m Message) Size() int { return 4 + int(binary.BigEndian.Uint32(m)) }

// Whole reports whether m is long enough for its header and its stated size.
func (m Message) Whole() bool {
	return len(m) >= MessageHeaderSize && m.Size() >= MessageHeaderSize && m.Size() <= len(m)
}

// Next returns what follows the frame.
func (m Message) Next() Message { return m[m.Size():] }

// Body returns the publisher's bytes.
func (m Message) Body() []byte { return m[MessageHeaderSize:m.Size()] }

// Timestamp returns the Unix time of the publish in nanoseconds.
func (m Message) Timestamp() int64 { return int64(binary.BigEndian.Uint64(m[timestampAt:])) }

// Attempts returns which delivery of the message this is, counting from 1.
func (m Message) Attempts() uint16 { return binary.BigEndian.Uint16(m[attemptsAt:]) }

// SetAttempts changes which delivery of the message this is.
func (m Message) SetAttempts(n uint16) { binary.BigEndian.PutUint16(m[attemptsAt:], n) }

// ID returns the message's ID.
func (m Message) ID() ID {
	id, _ := ParseID(m[idAt:MessageHeaderSize])
	return id
}

// Stamp sets the timestamp and the ID.
func (m Message) Stamp(timestamp int64, id ID) {
	id.put(m[idAt:MessageHeaderSize])
	binary.BigEndian.PutUint64(m[timestampAt:], uint64(timestamp))
}
