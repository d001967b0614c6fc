package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"nsq/internal/httpapi"
	"nsq/internal/tool"
	"nsq/internal/tool/consume"
)

type options struct {
	consume      *consume.Options
	topics       *[]string
	topicPattern string
	topicRefresh time.Duration
	http         httpapi.ClientConfig
	badLevel     error // a failed check, not a usage error, as in NSQ 1.3

	outputDir, workDir string
	filenameFormat     string
	datetimeFormat     string
	hostIdentifier     string
	gzip               bool
	gzipLevel          int
	rotateSize         int64
	rotateInterval     time.Duration
	syncInterval       time.Duration
	skipEmptyFiles     bool

	// Set by check.
	pattern *regexp.Regexp
	names   *namer
	moving  bool // the work dir is not the output dir
}

func defineFlags(cmd *tool.Command) *options {
	o := &options{consume: consume.Flags(cmd, cmd.Name())}
	o.consume.LearnTimeout = true
	o.topics = cmd.Distinct("topic", "`name` of a topic to write")
	cmd.StringVar(&o.topicPattern, "topic-pattern", "", "`regexp` that selects among the given topics or, without --topic, among all that the lookupds know")
	cmd.DurationVar(&o.topicRefresh, "topic-refresh", time.Minute, "how often to look for new topics that match")
	cmd.DurationVar(&o.http.ConnectTimeout, "http-client-connect-timeout", 2*time.Second, "time allowed for connecting to a lookupd to list topics")
	cmd.DurationVar(&o.http.RequestTimeout, "http-client-request-timeout", 5*time.Second, "time allowed for that whole request")

	cmd.StringVar(&o.outputDir, "output-dir", "/tmp", "`directory` for finished files")
	cmd.StringVar(&o.workDir, "work-dir", "", "`directory` for open files, on the same file system (default: the output dir)")
	cmd.StringVar(&o.filenameFormat, "filename-format", "<TOPIC>.<HOST><REV>.<DATETIME>.log", "`path` of a file within the directory; <PID> is replaced too")
	cmd.StringVar(&o.datetimeFormat, "datetime-format", "%Y-%m-%d_%H", "strftime `format` of <DATETIME>; a new value starts a new file")
	cmd.StringVar(&o.hostIdentifier, "host-identifier", "", "`text` of <HOST>, which may hold <SHORT_HOST> and <HOSTNAME> (default: the short host name)")
	cmd.BoolVar(&o.gzip, "gzip", false, "compress the files")
	cmd.IntVar(&o.gzipLevel, "gzip-level", 6, "from 1, fastest, to 9, smallest")
	cmd.Int64Var(&o.rotateSize, "rotate-size", 0, "start a new file past this many `bytes`, before compression, or 0 for never")
	cmd.DurationVar(&o.rotateInterval, "rotate-interval", 0, "start a new file when the open one is this old, or 0 for never")
	cmd.DurationVar(&o.syncInterval, "sync-interval", 30*time.Second, "longest wait before written messages are synced and finished")
	cmd.BoolVar(&o.skipEmptyFiles, "skip-empty-files", false, "open a file only when there is a message for it")

	cmd.Func("log-level", "lowest `level` to log: debug, info, warn, error or fatal (default info)", func(level string) error {
		o.badLevel = cmd.LogLevel.UnmarshalText([]byte(level))
		return nil
	})
	cmd.StringVar(&cmd.LogPrefix, "log-prefix", cmd.LogPrefix, "`text` that starts each log line")
	return o
}

// check reports the first flag that cannot work, and fills in the derived fields.
func (o *options) check() error {
	if err := o.checkTopics(); err != nil {
		return err
	}
	switch {
	case o.badLevel != nil:
		return fmt.Errorf("--log-level: %w", o.badLevel)
	case o.gzipLevel < 1 || o.gzipLevel > 9:
		return errors.New("--gzip-level must be from 1 to 9")
	case o.rotateSize < 0 || o.rotateInterval < 0:
		return errors.New("--rotate-size and --rotate-interval must not be negative")
	case o.syncInterval <= 0:
		return errors.New("--sync-interval must be positive")
	case o.topicRefresh <= 0:
		return errors.New("--topic-refresh must be positive")
	case o.http.ConnectTimeout <= 0 || o.http.RequestTimeout <= 0:
		return errors.New("the --http-client time-outs must be positive")
	}

	o.outputDir = filepath.Clean(o.outputDir)
	o.workDir = filepath.Clean(cmp.Or(o.workDir, o.outputDir))
	o.moving = o.workDir != o.outputDir && !sameFile(o.workDir, o.outputDir)
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	if o.names, err = newNamer(o, hostname, os.Getpid()); err != nil {
		return err
	}
	for _, topic := range *o.topics {
		if !o.names.contains(topic) {
			return fmt.Errorf("--topic %q would put files outside the output directory", topic)
		}
	}
	return nil
}

func (o *options) checkTopics() (err error) {
	if len(*o.topics) == 0 && o.topicPattern == "" {
		return errors.New("--topic or --topic-pattern is required")
	}
	if err := o.consume.Check(*o.topics...); err != nil {
		return err
	}
	if o.pattern, err = regexp.Compile(o.topicPattern); err != nil {
		return fmt.Errorf("--topic-pattern: %w", err)
	}
	if len(*o.topics) == 0 {
		if len(*o.consume.Lookupds) == 0 {
			return errors.New("--topic-pattern without --topic needs --lookupd-http-address")
		}
		return nil
	}
	*o.topics = slices.DeleteFunc(*o.topics, func(topic string) bool { return !o.pattern.MatchString(topic) })
	if len(*o.topics) == 0 {
		return fmt.Errorf("--topic-pattern %q matches no --topic", o.topicPattern)
	}
	return nil
}

// prepareDirs creates the directories, and finds out now, rather than at the
// first rotation, whether a file can move from one to the other.
func (o *options) prepareDirs() error {
	if err := cmp.Or(makeDirs(o.outputDir), makeDirs(o.workDir)); err != nil || !o.moving {
		return err
	}
	probe, err := os.CreateTemp(o.workDir, ".nsq_to_file.*.probe")
	if err != nil {
		return err
	}
	defer os.Remove(probe.Name())
	probe.Close()
	moved := filepath.Join(o.outputDir, filepath.Base(probe.Name()))
	if err := os.Link(probe.Name(), moved); err != nil {
		return fmt.Errorf("files cannot move from --work-dir to --output-dir, which must share a file system: %w", errors.Unwrap(err))
	}
	return os.Remove(moved)
}
