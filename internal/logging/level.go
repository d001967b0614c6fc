package logging

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
)

// A Level is the value of --log-level. Its number is what /config reports.
type Level int

// The levels, from the most talkative.
const (
	Debug Level = iota + 1
	Info
	Warn
	Error
	Fatal
)

var (
	levelNames  = []string{"debug", "info", "warn", "error", "fatal"}
	levelLabels = []string{"DEBUG", "INFO", "WARNING", "ERROR", "FATAL"}
)

// slogStep is the distance between slog's levels, whose Info is 0.
const slogStep = int(slog.LevelWarn - slog.LevelInfo)

func levelOf(l slog.Level) Level { return Info + Level(int(l)/slogStep) }

func (l Level) slog() slog.Level { return slog.Level(int(l-Info) * slogStep) }
func (l Level) index() int       { return int(min(max(l, Debug), Fatal) - Debug) }
func (l Level) label() string    { return levelLabels[l.index()] }

// String returns the level as --log-level spells it.
func (l Level) String() string { return levelNames[l.index()] }

// UnmarshalText reads a level's name in any case.
func (l *Level) UnmarshalText(text []byte) error {
	i := slices.Index(levelNames, strings.ToLower(string(text)))
	if i < 0 {
		return errors.New("want debug, info, warn, error or fatal")
	}
	*l = Debug + Level(i)
	return nil
}

// A Format is the value of --log-format.
type Format string

// The formats.
const (
	Text Format = "text"
	JSON Format = "json"
)

// UnmarshalText reads a format's name in any case.
func (f *Format) UnmarshalText(text []byte) error {
	format := Format(strings.ToLower(string(text)))
	if format != Text && format != JSON {
		return errors.New("want text or json")
	}
	*f = format
	return nil
}
