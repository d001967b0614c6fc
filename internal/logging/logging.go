// Package logging makes the *slog.Logger that the programs log to. It writes
// NSQ's log lines or JSON, and keeps a repeated warning or error from flooding
// the log.
//
// Repeats are told by their message, so keep the message of a warning or an
// error constant and put what varies in attributes:
//
//	log.Warn("LOOKUPD: connection lost", "address", addr, "err", err)
package logging

import (
	"context"
	"io"
	"log/slog"
)

// A Logger is a *slog.Logger whose level can change while it is in use. Hand
// the embedded Logger to code that only logs.
type Logger struct {
	*slog.Logger
	level   *slog.LevelVar
	limiter *limiter
}

// New returns a logger that writes to w. The prefix starts each text line.
func New(w io.Writer, format Format, prefix string, level Level) *Logger {
	l := &Logger{level: new(slog.LevelVar)}
	l.SetLevel(level)
	var h slog.Handler
	if format == JSON {
		h = slog.NewJSONHandler(w, &slog.HandlerOptions{Level: l.level, ReplaceAttr: nameLevel})
	} else {
		h = newLineHandler(w, prefix, l.level)
	}
	l.limiter = newLimiter(h)
	l.Logger = slog.New(limitHandler{h, l.limiter})
	return l
}

// Level returns the lowest level that is logged.
func (l *Logger) Level() Level { return levelOf(l.level.Level()) }

// SetLevel changes the lowest level that is logged.
func (l *Logger) SetLevel(level Level) { l.level.Set(level.slog()) }

// Fatal logs at level FATAL. It does not exit: only main does.
func (l *Logger) Fatal(msg string, args ...any) {
	l.Log(context.Background(), Fatal.slog(), msg, args...)
}

// Flush reports the repeats that are being held back. Call it before exiting.
func (l *Logger) Flush() { l.limiter.flush() }

// nameLevel gives JSON lines the level names of text lines.
func nameLevel(groups []string, a slog.Attr) slog.Attr {
	if a.Key == slog.LevelKey && len(groups) == 0 {
		if level, ok := a.Value.Any().(slog.Level); ok {
			a.Value = slog.StringValue(levelOf(level).label())
		}
	}
	return a
}
