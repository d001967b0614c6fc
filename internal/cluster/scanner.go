package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"strconv"
)

// maxFloat is far above any latency, and far enough below infinity to do sums with.
const maxFloat = 1e100

// A scanner walks a JSON document once. After its first error it yields nothing more.
type scanner struct {
	data []byte
	pos  int
	err  error
}

func (s *scanner) fail(want string) {
	if s.err == nil {
		s.err = fmt.Errorf("bad JSON at byte %d: expected %s", s.pos, want)
	}
	s.pos = len(s.data)
}

// peek returns the next byte that is not white space, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) expect(c byte) {
	if !s.accept(c) {
		s.fail(strconv.QuoteRune(rune(c)))
	}
}

// word consumes a literal such as null, if that is next.
func (s *scanner) word(w string) bool {
	if s.peek() != w[0] || !bytes.HasPrefix(s.data[s.pos:], []byte(w)) {
		return false
	}
	s.pos += len(w)
	return true
}

// members stops before each member of an array or an object; the loop must consume it.
func (s *scanner) members(open, close byte, yield func() bool) {
	if s.word("null") {
		return
	}
	if s.expect(open); s.accept(close) {
		return
	}
	for s.err == nil && yield() {
		if !s.accept(',') {
			s.expect(close)
			return
		}
	}
}

// items ranges over an array, or over nothing for null.
func (s *scanner) items(yield func() bool) { s.members('[', ']', yield) }

// keys ranges over an object, or over nothing for null. Keys are not unescaped.
func (s *scanner) keys() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		s.members('{', '}', func() bool {
			key := s.quoted()
			s.expect(':')
			return yield(key)
		})
	}
}

// quoted returns what stands between a string's quotes.
func (s *scanner) quoted() []byte {
	s.expect('"')
	for i := s.pos; i < len(s.data); i++ {
		switch s.data[i] {
		case '\\':
			i++
		case '"':
			text := s.data[s.pos:i]
			s.pos = i + 1
			return text
		}
	}
	s.fail("the end of a string")
	return nil
}

// value returns the text of the next value, of any kind, without judging it.
func (s *scanner) value() []byte {
	s.peek()
	start := s.pos
	for depth := 0; s.pos < len(s.data); {
		switch s.data[s.pos] {
		case '"':
			s.quoted()
			continue
		case '{', '[':
			depth++
		case '}', ']', ',':
			if depth == 0 {
				return bytes.TrimSpace(s.data[start:s.pos])
			}
			if s.data[s.pos] != ',' {
				depth--
			}
		}
		s.pos++
	}
	s.fail("the end of a value")
	return nil
}

func (s *scanner) int() int64 {
	n, err := strconv.ParseInt(string(s.value()), 10, 64)
	if err != nil {
		s.fail("an integer")
	}
	return n
}

func (s *scanner) float() float64 {
	f, err := strconv.ParseFloat(string(s.value()), 64)
	if err != nil || math.IsNaN(f) || math.Abs(f) > maxFloat {
		s.fail("a number")
	}
	return f
}

func (s *scanner) bool() bool {
	if s.word("true") {
		return true
	}
	if !s.word("false") {
		s.fail("true or false")
	}
	return false
}

func (s *scanner) string() string {
	start := s.pos
	if text := s.quoted(); s.err != nil || !bytes.Contains(text, []byte{'\\'}) {
		return string(text)
	}
	s.pos = start
	return decodeSlowly[string](s)
}

// decodeSlowly leaves the next value to encoding/json.
func decodeSlowly[T any](s *scanner) T {
	if s.word("null") {
		var zero T
		return zero
	}
	var v T
	if err := json.Unmarshal(s.value(), &v); err != nil && s.err == nil {
		s.err, s.pos = err, len(s.data)
	}
	return v
}
