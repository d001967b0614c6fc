package logging

import (
	stdlog "log"
	"log/slog"
	"strings"
)

// Warnings turns a library's lines into warnings with one message, so that
// their rate can be limited.
func Warnings(log *slog.Logger, message string) *stdlog.Logger {
	return stdlog.New(warningWriter{log, message}, "", 0)
}

type warningWriter struct {
	log     *slog.Logger
	message string
}

func (w warningWriter) Write(line []byte) (int, error) {
	w.log.Warn(w.message, "err", strings.TrimSpace(string(line)))
	return len(line), nil
}
