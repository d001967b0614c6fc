package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lestrrat-go/strftime"
)

// revisionMark stands for <REV> in a name. No flag can hold it.
const revisionMark = "\x00"

// A name is a file's path within a directory, but for its revision.
type name string

func (n name) path(dir string, revision int) string {
	return filepath.Join(dir, strings.ReplaceAll(string(n), revisionMark, fmt.Sprintf("-%06d", revision)))
}

// A namer expands --filename-format.
type namer struct {
	format, datetime    string
	host, pid, revision string
}

func newNamer(o *options, hostname string, pid int) (*namer, error) {
	short, _, _ := strings.Cut(hostname, ".")
	n := &namer{
		format:   o.filenameFormat,
		datetime: o.datetimeFormat,
		host:     strings.NewReplacer("<SHORT_HOST>", short, "<HOSTNAME>", hostname).Replace(cmp.Or(o.hostIdentifier, short)),
		pid:      strconv.Itoa(pid),
	}
	if _, base := filepath.Split(n.format); base == "" {
		return nil, errors.New("--filename-format must end in the name of a file")
	}
	if o.gzip || o.rotateSize > 0 || o.rotateInterval > 0 || o.moving {
		if !strings.Contains(n.format, "<REV>") {
			return nil, errors.New("--filename-format needs <REV> with --gzip, --rotate-size, --rotate-interval or --work-dir")
		}
		n.revision = revisionMark
	}
	if o.gzip && !strings.HasSuffix(n.format, ".gz") {
		n.format += ".gz"
	}
	return n, nil
}

func (n *namer) name(topic string, now time.Time) name {
	return name(strings.NewReplacer(
		"<TOPIC>", topic,
		"<HOST>", n.host,
		"<PID>", n.pid,
		"<REV>", n.revision,
		"<DATETIME>", formatTime(n.datetime, now),
	).Replace(n.format))
}

// contains reports whether the topic's files stay where the format means them
// to be. ".." is a valid topic name.
func (n *namer) contains(topic string) bool {
	climbs := func(topic string) (count int) {
		for part := range strings.SplitSeq(filepath.ToSlash(string(n.name(topic, time.Time{}))), "/") {
			if part == ".." {
				count++
			}
		}
		return count
	}
	return climbs(topic) == climbs("topic")
}

var timeVerb = regexp.MustCompile(`%[YymBbdAaHIMSpZz%]`)

// formatTime expands each verb alone. Given a whole pattern, strftime joins
// literal text into Go layouts, where some of it would turn into date parts.
func formatTime(format string, t time.Time) string {
	return timeVerb.ReplaceAllStringFunc(format, func(verb string) string {
		text, err := strftime.Format(verb, t)
		if err != nil {
			panic(err) // timeVerb matches only verbs that it knows
		}
		return text
	})
}
