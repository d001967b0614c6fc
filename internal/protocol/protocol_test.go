package protocol

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func FuzzValidName(f *testing.F) {
	for _, name := range []string{"", "a", "..", "a#ephemeral", "#ephemeral", "a#ephemeral#ephemeral", "a b", "a\n", strings.Repeat("x", 64), strings.Repeat("x", 55) + "#ephemeral"} {
		f.Add(name)
	}
	rule := regexp.MustCompile(`\A[-\w.]+(#ephemeral)?\z`)
	f.Fuzz(func(t *testing.T, name string) {
		if got, want := ValidName(name), rule.MatchString(name) && len(name) <= 64; got != want {
			t.Errorf("ValidName(%q) = %v", name, got)
		}
	})
}

func FuzzID(f *testing.F) {
	for _, text := range []string{"0123456789abcdef", "ffffffffffffffff", "0123456789ABCDEF", "012345678:abcdef", "g123456789abcdef", "short", "\xff123456789abcde`"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		raw, err := hex.DecodeString(string(text))
		valid := err == nil && len(raw) == 8 && hex.EncodeToString(raw) == string(text)
		id, ok := ParseID(text)
		if ok != valid || ok && (uint64(id) != binary.BigEndian.Uint64(raw) || id.String() != string(text)) {
			t.Errorf("ParseID(%q) = %v, %v", text, id, ok)
		}
	})
}

func TestNextRun(t *testing.T) {
	const now = 1_700_000_000_000_000_000
	clock, nextTick := FirstID(now, 7), FirstID(now+1<<20, 7)
	if want := ID((now>>20-1288834974288)<<22 | 7<<12); clock != want {
		t.Fatalf("FirstID = %v, want %v", clock, want)
	}
	for _, c := range []struct {
		name string
		last ID
		n    int
		want ID
	}{
		{"a new tick", clock - 1, 5, clock},
		{"the same tick", clock + 9, 5, clock + 10},
		{"the run just fits", clock + 4090, 5, clock + 4091},
		{"the sequence runs out", clock + 4091, 5, nextTick},
		{"the clock stepped back", nextTick + 1, 1, nextTick + 2},
		{"a higher node issued the last", FirstID(now, 8), 1, nextTick},
	} {
		if got := NextRun(c.last, clock, c.n); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestMessageLayout(t *testing.T) {
	m := Message(make([]byte, MessageHeaderSize+2))
	m.Init(2)
	m.Stamp(0x0102, 0xab)
	copy(m.Body(), "hi")
	if want := "\x00\x00\x00\x20\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x01\x02\x00\x0100000000000000abhi"; string(m) != want {
		t.Errorf("got %q, want %q", m, want)
	}
	if !m.Whole() || m[:len(m)-1].Whole() {
		t.Error("Whole does not tell a whole frame from a cut one")
	}
}

func FuzzCommandLine(f *testing.F) {
	for _, line := range []string{"", "NOP\r", "REQ  5", "a b c d e", "RDY 9223372036854775808", "RDY -1", "RDY 007"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		want := strings.Split(strings.TrimSuffix(line, "\r"), " ")
		words := SplitLine(make([][]byte, 0, 3), []byte(line))
		if !slices.EqualFunc(words, want[:min(3, len(want))], func(w []byte, s string) bool { return string(w) == s }) {
			t.Fatalf("SplitLine(%q) = %q", line, words)
		}
		for _, word := range words {
			exact, digits := new(big.Int).SetString("0"+string(word), 10)
			if digits && !exact.IsInt64() {
				exact.SetInt64(math.MaxInt64)
			}
			if n, ok := ParseNumber(word); ok != digits || ok && n != exact.Int64() {
				t.Errorf("ParseNumber(%q) = %d, %v", word, n, ok)
			}
		}
	})
}

func FuzzMPUB(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02\x00\x00\x00\x01a\x00\x00\x00\x02bc"))
	f.Add([]byte("\x00\x00\x00\x01\xff\xff\xff\xff"))
	f.Add([]byte("\x7f\xff\xff\xff"))
	const maxMsg, maxBody = 16, 64
	f.Fuzz(func(t *testing.T, input []byte) {
		var bodies [][]byte
		total := 0
		err := ReadMPUB(bufio.NewReader(bytes.NewReader(input)), maxMsg, maxBody, func(size int) ([]byte, error) {
			total += size
			if size < 1 || size > maxMsg || total > maxBody+maxMsg {
				t.Fatalf("asked for %d bytes, %d in all", size, total)
			}
			bodies = append(bodies, make([]byte, size))
			return bodies[len(bodies)-1], nil
		})
		if _, told := errors.AsType[*Error](err); told {
			return
		}
		again := binary.BigEndian.AppendUint32(nil, uint32(len(bodies)))
		for _, body := range bodies {
			again = append(binary.BigEndian.AppendUint32(again, uint32(len(body))), body...)
		}
		if err != nil || total > maxBody || !bytes.HasPrefix(input, again) {
			t.Errorf("read %q from %q, error %v", bodies, input, err)
		}
	})
}

func BenchmarkID(b *testing.B) {
	text, raw := []byte(fmt.Sprint(ID(1<<60+12345))), make([]byte, 8)
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			id, _ := ParseID(text)
			id.put(text)
		}
	})
	b.Run("encoding/hex", func(b *testing.B) {
		for b.Loop() {
			hex.Decode(raw, text)
			hex.Encode(text, raw)
		}
	})
}
