package logging

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const timeLayout = "2006/01/02 15:04:05.000000"

// lineHandler writes "<prefix><time> <LEVEL>: <message> key=value ...". Whatever
// a record holds, it makes exactly one line.
type lineHandler struct {
	prefix string
	level  slog.Leveler
	attrs  []byte // from WithAttrs, formatted
	group  string // from WithGroup, each name followed by a dot

	mu *sync.Mutex // guards w, which derived handlers share
	w  io.Writer
}

func newLineHandler(w io.Writer, prefix string, level slog.Leveler) lineHandler {
	return lineHandler{prefix: prefix, level: level, mu: new(sync.Mutex), w: w}
}

func (h lineHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.level.Level()
}

func (h lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Clip(h.attrs)
	for _, a := range attrs {
		h.attrs = appendAttr(h.attrs, h.group, a)
	}
	return h
}

func (h lineHandler) WithGroup(name string) slog.Handler {
	h.group += name + "."
	return h
}

func (h lineHandler) Handle(_ context.Context, r slog.Record) error {
	line := append(make([]byte, 0, 256), h.prefix...)
	line = r.Time.AppendFormat(line, timeLayout)
	line = append(line, ' ')
	line = append(line, levelOf(r.Level).label()...)
	line = append(line, ": "...)
	line = appendEscaped(line, r.Message)
	line = append(line, h.attrs...)
	for a := range r.Attrs {
		line = appendAttr(line, h.group, a)
	}
	line = append(line, '\n')

	h.mu.Lock()
	defer h.mu.Unlock()
	_, err := h.w.Write(line)
	return err
}

func appendAttr(dst []byte, group string, a slog.Attr) []byte {
	value := a.Value.Resolve()
	if value.Kind() == slog.KindGroup {
		if a.Key != "" {
			group += a.Key + "."
		}
		for _, member := range value.Group() {
			dst = appendAttr(dst, group, member)
		}
		return dst
	}
	if a.Key == "" {
		return dst
	}
	dst = appendWord(append(dst, ' '), group+a.Key)
	return appendWord(append(dst, '='), value.String())
}

// appendWord appends a key or a value, quoted if it could be misread.
func appendWord(dst []byte, s string) []byte {
	if s == "" || strings.ContainsAny(s, ` ="`) || strings.ContainsFunc(s, unprintable) {
		return strconv.AppendQuote(dst, s)
	}
	return append(dst, s...)
}

// appendEscaped appends s with Go's escapes for what could end a line or
// steer a terminal.
func appendEscaped(dst []byte, s string) []byte {
	for {
		i := strings.IndexFunc(s, unprintable)
		if i < 0 {
			return append(dst, s...)
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		quoted := strconv.Quote(s[i : i+size])
		dst = append(append(dst, s[:i]...), quoted[1:len(quoted)-1]...)
		s = s[i+size:]
	}
}

func unprintable(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }
