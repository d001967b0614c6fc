// Package daemon holds what nsqd, nsqlookupd and nsqadmin have in common as
// processes: some options, the command line, signals, exit codes and listeners.
//
// A daemon's package has Options, which embed [Common]; NewOptions, for the
// defaults; New, which checks them and listens; and Run, which serves until its
// context ends. Its main only describes it to [Program.Main].
package daemon

import (
	"errors"
	"io"
	"os"

	"nsq/internal/logging"
)

// Common is the part of the options that all daemons share.
type Common struct {
	LogLevel           logging.Level  `flag:"log-level" help:"lowest level to log: debug, info, warn, error or fatal"`
	LogPrefix          string         `flag:"log-prefix" help:"text at the start of each log line"`
	LogFormat          logging.Format `flag:"log-format" help:"form of the log: text or json"`
	HTTPTrustedOrigins []string       `flag:"http-trusted-origin" help:"scheme://host[:port] of another site whose pages may change things here"`
	Verbose            bool           `flag:"verbose" option:"deprecated"`

	// LogOutput receives the log, one line per Write. Nil means standard error.
	LogOutput io.Writer
}

// NewCommon returns the defaults for a program.
func NewCommon(program string) Common {
	return Common{LogLevel: logging.Info, LogPrefix: "[" + program + "] ", LogFormat: logging.Text}
}

// SetLog sets LogLevel and LogFormat by the names that their flags take. It is
// for a program that embeds a daemon, and cannot import their constants.
func (c *Common) SetLog(level, format string) error {
	return errors.Join(c.LogLevel.UnmarshalText([]byte(level)), c.LogFormat.UnmarshalText([]byte(format)))
}

// NewLogger returns the logger that the options describe.
func (c *Common) NewLogger() *logging.Logger {
	w := c.LogOutput
	if w == nil {
		w = os.Stderr
	}
	return logging.New(w, c.LogFormat, c.LogPrefix, c.LogLevel)
}

func (c *Common) common() *Common { return c }

// Hostname is empty where the system will not tell. The options that default to
// it then have to be set.
func Hostname() string {
	name, _ := os.Hostname()
	return name
}
