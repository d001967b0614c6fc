package suite

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"nsq/bench/internal/load"
	"nsq/bench/internal/payload"
)

// A sink checks the bodies that a tool puts out.
type sink struct {
	bodies *payload.Bodies
	tally  *payload.Tally

	failing sync.Once
	fault   error // the first
}

func newSink(f load.Flow) *sink {
	return &sink{bodies: f.Bodies(), tally: payload.NewTally(0, f.Messages)}
}

func (s *sink) take(body []byte) {
	n, err := s.bodies.Verify(body)
	if err == nil {
		err = s.tally.Mark(n)
	}
	if err != nil {
		s.failing.Do(func() { s.fault = err })
	}
}

// takeFile takes each line of a file as a body.
func (s *sink) takeFile(path string, compressed bool) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	var r io.Reader = f
	if compressed {
		if r, err = gzip.NewReader(f); err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
	}
	for lines := bufio.NewReaderSize(r, 1<<20); ; {
		line, err := lines.ReadSlice('\n')
		if err == io.EOF && len(line) == 0 {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
		s.take(line[:len(line)-1])
	}
}

func (s *sink) audit() error {
	s.failing.Do(func() {}) // no fault is written after this
	return errors.Join(s.fault, s.tally.Audit())
}
