package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// split returns the records and the warnings, checking each record's offset.
func split(t *testing.T, input []byte, r io.Reader, delimiter byte) (records []string, warnings string, err error) {
	s := splitter{r: r, delimiter: delimiter, warnf: func(format string, args ...any) { warnings += fmt.Sprintf(format, args...) }}
	var c chunk
	for err == nil {
		err = s.fill(&c)
		for _, record := range c.records {
			records = append(records, string(record))
			if at := c.offsetOf(record); !bytes.HasPrefix(input[at:], record) || at > 0 && input[at-1] != delimiter {
				t.Fatalf("record %d does not start at offset %d", len(records), at)
			}
		}
	}
	return records, warnings, err
}

func FuzzSplitter(f *testing.F) {
	f.Add([]byte(""), byte('\n'), false)
	f.Add([]byte("\n\na\r\n\nlast"), byte('\n'), true)
	f.Add([]byte("a,b\nc,,"), byte(','), false)
	f.Add([]byte("a\x00"+strings.Repeat("long", chunkSize)+"\x00"+strings.Repeat("0123456\x00", chunkSize/4)), byte(0), false)
	f.Fuzz(func(t *testing.T, input []byte, delimiter byte, slowly bool) {
		r := iotest.DataErrReader(bytes.NewReader(input))
		if slowly {
			r = iotest.OneByteReader(r)
		}
		got, _, err := split(t, input, r, delimiter)
		want := slices.DeleteFunc(strings.Split(string(input), string([]byte{delimiter})), func(s string) bool { return s == "" })
		if err != io.EOF || !slices.Equal(got, want) {
			t.Errorf("got %.40q and %v, want %.40q", got, err, want)
		}
	})
}

func TestRecordCutShortByAnErrorIsNotSent(t *testing.T) {
	input, broken := []byte("whole\nhal"), errors.New("broken")
	got, _, err := split(t, input, io.MultiReader(bytes.NewReader(input), iotest.ErrReader(broken)), '\n')
	if err != broken || !slices.Equal(got, []string{"whole"}) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestAnEditorsMarksAreNamed(t *testing.T) {
	for input, want := range map[string]string{
		"a\nb\n":                 "",
		"a\r\nb\r\n":             "CRLF",
		"a\rb\r":                 "(CR)",
		"\xef\xbb\xbfa\nb\n":     "UTF-8 byte order mark",
		"\xff\xfea\x00\n\x00":    "UTF-16",
		"\r\n\r\na\r\n\r\nb\r\n": "CRLF",
	} {
		_, got, _ := split(t, []byte(input), strings.NewReader(input), '\n')
		if !strings.Contains(got, want) || strings.Count(got, "warning") != min(len(want), 1) {
			t.Errorf("%q: got %q, want one warning about %q", input, got, want)
		}
	}
}
