package logging

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	limitInterval = 10 * time.Second
	limitBurst    = 10   // lines per message and interval
	limitMessages = 1000 // messages told apart per interval; the rest share one count
)

type unlimitedKey struct{}

// Unlimited is the context for a line that must be written however often it
// repeats, such as the only record of a dropped message.
var Unlimited = context.WithValue(context.Background(), unlimitedKey{}, true)

// limitHandler passes on what its limiter admits. Only warnings and errors are
// limited: the lower levels are asked for, and FATAL comes once.
type limitHandler struct {
	slog.Handler
	limiter *limiter
}

func (h limitHandler) Handle(ctx context.Context, r slog.Record) error {
	level := levelOf(r.Level)
	if (level == Warn || level == Error) && ctx.Value(unlimitedKey{}) == nil && !h.limiter.admit(subject{r.Level, r.Message}) {
		return nil
	}
	return h.Handler.Handle(ctx, r)
}

func (h limitHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return limitHandler{h.Handler.WithAttrs(attrs), h.limiter}
}

func (h limitHandler) WithGroup(name string) slog.Handler {
	return limitHandler{h.Handler.WithGroup(name), h.limiter}
}

// A subject is what makes two lines repeats of each other.
type subject struct {
	level   slog.Level
	message string
}

// A limiter counts lines per interval and reports those that it held back.
type limiter struct {
	log *slog.Logger // not limited

	mu     sync.Mutex // guards the fields below
	ends   time.Time
	counts map[subject]int
	report *time.Timer // set once a line of this interval is held back
}

func newLimiter(h slog.Handler) *limiter {
	return &limiter{log: slog.New(h), counts: make(map[subject]int)}
}

func (l *limiter) admit(s subject) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now(); !now.Before(l.ends) {
		l.endInterval()
		l.ends = now.Add(limitInterval)
	}
	if l.counts[s] == 0 && len(l.counts) >= limitMessages {
		s.message = "(various)"
	}
	l.counts[s]++
	if l.counts[s] <= limitBurst {
		return true
	}
	if l.report == nil {
		l.report = time.AfterFunc(time.Until(l.ends), l.flush)
	}
	return false
}

func (l *limiter) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endInterval()
}

func (l *limiter) endInterval() {
	for s, n := range l.counts {
		if n > limitBurst {
			l.log.Log(context.Background(), s.level, "repeated lines were left out", "message", s.message, "count", n-limitBurst)
		}
	}
	clear(l.counts)
	if l.report != nil {
		l.report.Stop()
		l.report = nil
	}
}
