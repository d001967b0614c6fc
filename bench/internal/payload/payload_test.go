package payload

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"testing"
)

func TestBodiesVerifyAsTheirNumbers(t *testing.T) {
	for _, bodies := range []*Bodies{New(8, 0, false), New(200, 0, true), New(16, 70_000, false)} {
		for _, n := range []uint32{0, 1, 10, 0x0a0a0a0a, 1 << 20, math.MaxUint32} {
			body := bodies.Append(nil, n)
			if got, err := bodies.Verify(body); got != n || err != nil {
				t.Errorf("body %d verifies as %d, %v", n, got, err)
			}
			if len(body) < bodies.size || len(body) > bodies.size+bodies.spread || bytes.Contains(body, []byte("\n")) {
				t.Errorf("body %d has %d bytes or a newline", n, len(body))
			}
		}
	}
}

func TestAnyDamageIsFound(t *testing.T) {
	bodies := New(200, 0, false)
	body := bodies.Append(nil, 12345)
	damaged := [][]byte{nil, body[:7], body[:199], append(bytes.Clone(body), 0)}
	for bit := range 8 * len(body) {
		flipped := bytes.Clone(body)
		flipped[bit/8] ^= 1 << (bit % 8)
		damaged = append(damaged, flipped)
	}
	for _, d := range damaged {
		if n, err := bodies.Verify(d); err == nil {
			t.Fatalf("%q passes as body %d", d, n)
		}
	}
}

func TestATallyFindsLossRepeatsAndStrays(t *testing.T) {
	for want, arrived := range map[string][]uint32{
		"":                              {10, 12, 11},
		"1 of 3 messages never arrived": {10, 12},
		"message 11 arrived twice":      {10, 11, 11, 12},
		"message 9 was not published":   {9, 10, 11, 12},
		"message 13 was not published":  {10, 11, 12, 13},
	} {
		tally := NewTally(10, 3)
		err := errors.Join(tally.Mark(arrived...), tally.Audit())
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", arrived, err, want)
		}
	}
}

func BenchmarkAppendAndVerify(b *testing.B) {
	bodies := New(200, 0, false)
	var body []byte
	for n := uint32(0); b.Loop(); n++ {
		body = bodies.Append(body[:0], n)
		if _, err := bodies.Verify(body); err != nil {
			b.Fatal(err)
		}
	}
}
