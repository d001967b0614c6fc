package main

import (
	"log/slog"
	"slices"
	"time"

	"nsq/internal/tool/consume"
)

// recheckInterval is how often an archive asks whether pending messages have
// become urgent, as they do when their connection's RDY is lowered.
const recheckInterval = 250 * time.Millisecond

// An archive writes one topic to a series of files.
type archive struct {
	topic    string
	opts     *options
	log      *slog.Logger
	incoming chan []consume.Message
	hangups  chan struct{}

	// Only run touches the rest.
	file     *file // nil between files
	last     name  // of the latest file
	revision int   // of the latest file
	wanted   name  // for a file opened in the second namedAt
	namedAt  int64
	pending  []consume.Message // written, and not yet synced
	syncBy   time.Time         // leaves each pending message half of its time-out
}

func newArchive(topic string, opts *options, log *slog.Logger) *archive {
	return &archive{
		topic:    topic,
		opts:     opts,
		log:      log,
		incoming: make(chan []consume.Message, 64),
		hangups:  make(chan struct{}, 1),
	}
}

func (a *archive) accept(msgs []consume.Message) { a.incoming <- consume.Keep(msgs) }

// hangUp asks for the open file to be closed.
func (a *archive) hangUp() {
	select {
	case a.hangups <- struct{}{}:
	default:
	}
}

// run writes until consumed is closed or a file fails. Once stopping is closed,
// it keeps no message waiting.
func (a *archive) run(stopping, consumed <-chan struct{}) (err error) {
	tick := time.Tick(a.opts.syncInterval)
	var recheck <-chan time.Time
	for stopped := false; err == nil; {
		if len(a.pending) > 0 && recheck == nil {
			recheck = time.After(min(recheckInterval, time.Until(a.syncBy)))
		}
		select {
		case msgs := <-a.incoming:
			err = a.write(msgs, time.Now())
			for n := len(a.incoming); n > 0 && err == nil; n-- { // one sync serves them all
				err = a.write(<-a.incoming, time.Now())
			}
		case <-recheck:
			recheck = nil
		case <-tick:
			err = a.tick(time.Now())
		case <-a.hangups:
			err = a.closeFile()
		case <-stopping:
			stopping, stopped = nil, true
		case <-consumed:
			return a.closeFile()
		}
		if err == nil && (stopped || a.urgent(time.Now())) {
			err = a.sync()
		}
	}
	return err
}

// releaseAll gives every message back, after run has failed.
func (a *archive) releaseAll(consumed <-chan struct{}) {
	consume.Release(a.pending...)
	for {
		select {
		case msgs := <-a.incoming:
			consume.Release(msgs...)
		case <-consumed:
			return
		}
	}
}

// write takes charge of msgs even if it fails.
func (a *archive) write(msgs []consume.Message, now time.Time) error {
	a.rename(now)
	syncBy := now.Add(msgs[0].Timeout() / 2)
	for i, m := range msgs {
		if a.rotationDue(now) {
			if err := a.rotate(now); err != nil {
				a.pending = append(a.pending, msgs[i:]...)
				return err
			}
		}
		a.file.add(m.Body)
		if len(a.pending) == 0 || syncBy.Before(a.syncBy) {
			a.syncBy = syncBy
		}
		m.Body = nil // the file has its copy
		a.pending = append(a.pending, m)
	}
	return a.file.flush()
}

func (a *archive) tick(now time.Time) error {
	a.rename(now)
	switch {
	case !a.rotationDue(now):
		return a.sync()
	case a.opts.skipEmptyFiles:
		return a.closeFile()
	}
	return a.rotate(now)
}

// rename brings a.wanted up to date. No verb of a name is finer than a second.
func (a *archive) rename(now time.Time) {
	if second := now.Unix(); second != a.namedAt {
		a.wanted, a.namedAt = a.opts.names.name(a.topic, now), second
	}
}

func (a *archive) rotationDue(now time.Time) bool {
	return a.file == nil || a.wanted != a.last ||
		a.opts.rotateSize > 0 && a.file.size > a.opts.rotateSize ||
		a.opts.rotateInterval > 0 && now.Sub(a.file.opened) > a.opts.rotateInterval
}

// urgent reports whether the pending messages cannot wait for the next tick.
func (a *archive) urgent(now time.Time) bool {
	return len(a.pending) > 0 && (len(a.pending) >= a.opts.consume.MaxInFlight ||
		!now.Before(a.syncBy) || consume.Starved(a.pending...))
}

func (a *archive) sync() error {
	if len(a.pending) == 0 {
		return nil
	}
	if err := a.file.sync(); err != nil {
		return err
	}
	consume.Finish(a.pending...)
	a.pending = slices.Delete(a.pending, 0, len(a.pending))
	return nil
}

func (a *archive) rotate(now time.Time) (err error) {
	if err := a.closeFile(); err != nil {
		return err
	}
	if a.revision++; a.wanted != a.last {
		a.last, a.revision = a.wanted, 0
	}
	if a.file, err = openFile(a.opts, a.last, a.revision, now); err != nil {
		return err
	}
	a.revision = a.file.marker.Revision
	a.log.Info("opened", "file", a.file.out.Name())
	return nil
}

func (a *archive) closeFile() error {
	if a.file == nil {
		return nil
	}
	if err := a.sync(); err != nil {
		return err
	}
	path, err := a.file.close()
	if err != nil {
		return err
	}
	a.file = nil
	a.log.Info("closed", "file", path)
	return nil
}
