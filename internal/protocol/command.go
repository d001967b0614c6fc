package protocol

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// MaxLineSize is the longest command line, its newline included.
const MaxLineSize = 16384

// An Error is a fault that the peer is told of.
type Error struct {
	Code string // such as E_BAD_BODY
	Text string
}

// Errorf returns an *Error with a formatted text.
func Errorf(code, format string, args ...any) error {
	return &Error{Code: code, Text: fmt.Sprintf(format, args...)}
}

// Error returns the data of the error frame.
func (e *Error) Error() string { return e.Code + " " + e.Text }

// SplitLine appends to words the first few words of a command line that has
// lost its newline: as many as words has room for. Every space separates, so
// two in a row make an empty word.
func SplitLine(words [][]byte, line []byte) [][]byte {
	line = bytes.TrimSuffix(line, []byte{'\r'})
	for more := true; more && len(words) < cap(words); {
		var word []byte
		word, line, more = bytes.Cut(line, []byte{' '})
		words = append(words, word)
	}
	return words
}

// ParseNumber reads a number in a command line: digits only, with none meaning
// 0. One too big to represent comes back as math.MaxInt64.
func ParseNumber(word []byte) (n int64, ok bool) {
	for _, c := range word {
		digit := int64(c - '0')
		switch {
		case digit > 9:
			return 0, false
		case n > (math.MaxInt64-digit)/10:
			n = math.MaxInt64
		default:
			n = n*10 + digit
		}
	}
	return n, true
}

// A Source is buffered input, such as a *bufio.Reader.
type Source interface {
	io.Reader
	Buffered() int
	Peek(n int) ([]byte, error)
	Discard(n int) (int, error)
}

// ReadSize reads the signed 32-bit number that stands before a body.
func ReadSize(r Source) (int64, error) {
	w := window{source: r}
	defer w.close()
	return w.size()
}

// A window reads from a Source's buffer directly, which spares each message of
// an MPUB several calls through the interface.
type window struct {
	source Source
	peeked int
	unread []byte
}

func (w *window) close() {
	w.source.Discard(w.peeked - len(w.unread))
	w.peeked, w.unread = 0, nil
}

func (w *window) size() (int64, error) {
	if len(w.unread) < 4 {
		w.close()
		if _, err := w.source.Peek(4); err != nil {
			return 0, err
		}
		w.unread, _ = w.source.Peek(w.source.Buffered())
		w.peeked = len(w.unread)
	}
	size := int64(int32(binary.BigEndian.Uint32(w.unread)))
	w.unread = w.unread[4:]
	return size, nil
}

func (w *window) fill(body []byte) error {
	if len(body) <= len(w.unread) {
		w.unread = w.unread[copy(body, w.unread):]
		return nil
	}
	w.close()
	_, err := io.ReadFull(w.source, body)
	return err
}

// ReadMPUB reads a message count and that many sized messages, each into the
// space that room gives it. Its errors are an *Error, or room's own.
func ReadMPUB(r Source, maxMsg, maxBody int64, room func(size int) ([]byte, error)) error {
	w := window{source: r}
	defer w.close()
	count, err := w.size()
	if err != nil {
		return Errorf("E_BAD_BODY", "MPUB failed to read message count")
	}
	if count <= 0 || count > (maxBody-4)/5 {
		return Errorf("E_BAD_BODY", "MPUB invalid message count %d", count)
	}
	var total int64
	for i := range count {
		size, err := w.size()
		total += size
		switch {
		case err != nil:
			return Errorf("E_BAD_MESSAGE", "MPUB failed to read message(%d) body size", i)
		case size <= 0:
			return Errorf("E_BAD_MESSAGE", "MPUB invalid message(%d) body size %d", i, size)
		case size > maxMsg:
			return Errorf("E_BAD_MESSAGE", "MPUB message too big %d > %d", size, maxMsg)
		}
		body, err := room(int(size))
		if err != nil {
			return err
		}
		if w.fill(body) != nil {
			return Errorf("E_BAD_MESSAGE", "MPUB failed to read message body")
		}
		if total > maxBody {
			return Errorf("E_BAD_BODY", "MPUB body too big %d > %d", total, maxBody)
		}
	}
	return nil
}
