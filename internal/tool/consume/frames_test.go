package consume

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/nsqio/go-nsq"

	"nsq/internal/protocol"
)

func messageFrame(body string) []byte {
	var data bytes.Buffer
	m := nsq.Message{ID: nsq.MessageID([]byte("0123456789abcdef")), Attempts: 3, Body: []byte(body)}
	m.WriteTo(&data)
	return protocol.AppendFrame(nil, protocol.FrameMessage, data.Bytes())
}

func TestOneReadIsOneBatch(t *testing.T) {
	stream := bytes.Repeat(messageFrame("hello"), 50)
	reader := frameReader{r: bytes.NewReader(stream[:len(stream)-1])}
	if _, count, err := reader.next(); count != 49 || err != nil {
		t.Errorf("got %d frames and %v, want the 49 whole ones", count, err)
	}
	if _, _, err := reader.next(); err != io.EOF {
		t.Errorf("got %v for the torn frame, want EOF", err)
	}
}

// FuzzFrames checks that however a stream arrives, its frames are the ones that
// go-nsq reads.
func FuzzFrames(f *testing.F) {
	f.Add(append(messageFrame("a"), messageFrame(strings.Repeat("b", 3*idleReadSize))...), true)
	f.Add(append(protocol.AppendFrame(nil, protocol.FrameResponse, protocol.OK), messageFrame("c")...), false)
	f.Add(protocol.AppendFrame(nil, protocol.FrameMessage, "short"), false)
	f.Add([]byte("HTTP/1.1 400 Bad Request"), false)
	f.Fuzz(func(t *testing.T, stream []byte, slowly bool) {
		reader := frameReader{r: iotest.DataErrReader(bytes.NewReader(stream))}
		if slowly {
			reader.r = iotest.OneByteReader(reader.r)
		}
		var batches [][]byte
		for {
			frames, _, err := reader.next()
			if err != nil {
				break
			}
			batches = append(batches, bytes.Clone(frames))
		}

		reference := bytes.NewReader(stream)
		for _, frames := range batches {
			for len(frames) > 0 {
				kind, data, rest := cutFrame(frames)
				frames = rest
				wantKind, wantData, err := nsq.ReadUnpackedResponse(reference)
				if err != nil || int32(kind) != wantKind || !bytes.Equal(data, wantData) {
					t.Fatalf("frame %d %q, want %d %q (%v)", kind, data, wantKind, wantData, err)
				}
				if kind != protocol.FrameMessage {
					continue
				}
				got := decodeMessage(data, nil)
				if want, err := nsq.DecodeMessage(data); err != nil || got.id != want.ID || got.Attempts != want.Attempts || !bytes.Equal(got.Body, want.Body) {
					t.Fatalf("message %+v, want %+v (%v)", got, want, err)
				}
			}
		}
		if whole, _, err := wholeFrames(stream); err == nil && reference.Len() != len(stream)-len(whole) {
			t.Errorf("%d bytes were not returned, want %d", reference.Len(), len(stream)-len(whole))
		}
	})
}
