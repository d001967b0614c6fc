package suite

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"nsq/bench/internal/wire"
)

// A profiler fetches one row's profiles at a time, in the background.
type profiler struct {
	fetching sync.WaitGroup
	err      error // read only after fetching
	rows     []int // that were profiled
}

func (p *profiler) wait() error {
	p.fetching.Wait()
	return p.err
}

// profile starts profiles of d if they are wanted for a row, and d has them.
func (t *trial) profile(row int, d *daemon) {
	if !t.side.profile || d.program == "nsqadmin" || row >= len(t.rows) || !t.wants(t.rows[row]) || t.profiler.wait() != nil {
		return
	}
	t.profiler.rows = append(t.profiler.rows, row)
	stem := filepath.Join(t.ProfileDir, strings.ReplaceAll(t.rows[row].Name, "/", "-"))
	t.profiler.fetching.Go(func() { t.profiler.err = t.fetchProfiles(d, stem) })
	time.Sleep(100 * time.Millisecond) // the daemon does not say when it has begun
}

// logUnprofiled names the rows that got no profile though one was wanted.
func (t *trial) logUnprofiled() {
	for i, row := range t.rows {
		if t.side.profile && t.wants(row) && !slices.Contains(t.profiler.rows, i) {
			log.Printf("no profile of %s: only a running nsqd or nsqlookupd gives one, and rows that are timed together share it", row.Name)
		}
	}
}

func (t *trial) fetchProfiles(d *daemon, stem string) error {
	c, err := wire.DialHTTP(t.ctx, d.httpAddr, wire.Options{Secret: secret})
	if err != nil {
		return err
	}
	defer c.Close()
	fetch := func(kind, route string) error {
		data, err := c.Do("GET", "/debug/pprof/"+route, nil)
		if err != nil {
			return err
		}
		return os.WriteFile(stem+"."+kind+".pprof", data, 0o666)
	}

	if !t.Contention {
		return errors.Join(fetch("cpu", fmt.Sprint("profile?seconds=", t.ProfileSeconds)), fetch("heap", "heap"))
	}
	// Recording every wait of 1 µs or more would distort a CPU profile, so the
	// two kinds are taken in separate runs.
	if _, err := c.Do("PUT", "/debug/setblockrate?rate=1000", nil); err != nil {
		return err
	}
	return errors.Join(fetch("block", fmt.Sprint("block?seconds=", t.ProfileSeconds)), fetch("mutex", "mutex"))
}
