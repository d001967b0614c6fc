package consume

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/nsqio/go-nsq"

	"nsq/internal/protocol"
)

const (
	// A frameReader's buffer starts small, for idle topics, and doubles
	// whenever a read fills it: up to busyReadSize, or further for one frame.
	idleReadSize = 4 << 10
	busyReadSize = 256 << 10

	sizeLength          = 4 // of a frame's size field
	messageHeaderLength = 8 + 2 + nsq.MsgIDLength
)

// A frameReader splits a stream into batches of whole frames.
type frameReader struct {
	r    io.Reader
	buf  []byte
	lent int // how much of buf the last call returned
}

// next waits for a frame, and returns it together with all the others that
// have arrived whole. They are valid until the next call.
func (f *frameReader) next() (frames []byte, count int, err error) {
	f.buf = f.buf[:copy(f.buf, f.buf[f.lent:])]
	f.lent = 0
	for count == 0 {
		if len(f.buf) == cap(f.buf) {
			f.buf = slices.Grow(f.buf, max(len(f.buf), idleReadSize))
		}
		n, readErr := f.r.Read(f.buf[len(f.buf):cap(f.buf)])
		f.buf = f.buf[:len(f.buf)+n]
		if len(f.buf) == cap(f.buf) && len(f.buf) < busyReadSize {
			f.buf = slices.Grow(f.buf, len(f.buf))
		}
		if frames, count, err = wholeFrames(f.buf); err != nil {
			return nil, 0, err
		}
		if count == 0 && readErr != nil {
			return nil, 0, readErr
		}
	}
	f.lent = len(frames)
	return frames, count, nil
}

// wholeFrames returns the longest prefix of b that is made of whole frames.
func wholeFrames(b []byte) (frames []byte, count int, err error) {
	rest := b
	for len(rest) >= protocol.FrameHeaderSize {
		size := binary.BigEndian.Uint32(rest)
		least := uint32(protocol.FrameHeaderSize - sizeLength)
		if frameType(rest) == protocol.FrameMessage {
			least += messageHeaderLength
		}
		if size < least || size > math.MaxInt32-sizeLength || frameType(rest) > protocol.FrameMessage {
			return nil, 0, fmt.Errorf("malformed frame, starting %q", rest[:protocol.FrameHeaderSize])
		}
		if sizeLength+int(size) > len(rest) {
			break
		}
		rest = rest[sizeLength+size:]
		count++
	}
	return b[:len(b)-len(rest)], count, nil
}

func frameType(frame []byte) protocol.FrameType {
	return protocol.FrameType(binary.BigEndian.Uint32(frame[sizeLength:]))
}

// cutFrame takes the first frame off what wholeFrames returned.
func cutFrame(frames []byte) (kind protocol.FrameType, data, rest []byte) {
	end := sizeLength + binary.BigEndian.Uint32(frames)
	return frameType(frames), frames[protocol.FrameHeaderSize:end:end], frames[end:]
}

// decodeMessage reads the data of a message frame. The body aliases it.
func decodeMessage(data []byte, from *source) Message {
	return Message{
		Attempts: binary.BigEndian.Uint16(data[8:]),
		id:       nsq.MessageID(data[10:]),
		Body:     data[messageHeaderLength:],
		from:     from,
	}
}
