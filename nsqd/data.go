package nsqd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"

	"github.com/gofrs/flock"

	"nsq/internal/vfs"
	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/legacy"
)

// Export rewrites the data of a stopped node in NSQ 1.3's format. If it is cut
// short, it continues when it is called again.
func Export(opts *Options) error {
	log := opts.NewLogger()
	defer log.Flush()
	lock, err := lockDirectory(opts.dataPath())
	if err == nil {
		defer lock.Close()
		err = opts.checkNumbers()
	}
	if err == nil {
		err = legacy.Export(opts.brokerConfig(log.Logger))
	}
	return because("failed to export", err)
}

func (o *Options) dataPath() string { return cmp.Or(o.DataPath, ".") }

// lockDirectory takes the lock that NSQ 1.3 takes, so each keeps the other out.
func lockDirectory(path string) (io.Closer, error) {
	if err := checkDirectory(path); err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" || runtime.GOOS == "illumos" {
		return lock, nil // a directory cannot be locked there
	}
	locked, err := lock.TryLock()
	if err != nil {
		return nil, cannotLock(err)
	}
	if !locked {
		return nil, cannotLock(fmt.Errorf("%s is in use by another nsqd", path))
	}
	return lock, nil
}

func checkDirectory(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return cannotLock(err)
	}
	if !info.IsDir() {
		return cannotLock(fmt.Errorf("%s is not a directory", path))
	}
	return nil
}

func cannotLock(err error) error { return fmt.Errorf("failed to lock data-path: %w", err) }

func (o *Options) brokerConfig(log *slog.Logger) broker.Config {
	return broker.Config{
		FS:                  vfs.OS,
		DataPath:            o.dataPath(),
		Log:                 log,
		NodeID:              o.NodeID,
		MemQueueSize:        o.MemQueueSize,
		SyncEvery:           o.SyncEvery,
		SyncTimeout:         o.SyncTimeout,
		MaxBytesPerFile:     o.MaxBytesPerFile,
		MaxMemBytes:         o.MaxMemBytes,
		MaxDiskBytes:        o.MaxDiskBytes,
		MaxOpenFiles:        idleFileLimit(descriptorLimit()),
		ScanSelectionCount:  o.QueueScanSelectionCount,
		ScanWorkers:         o.QueueScanWorkerPoolMax,
		MaxMsgTimeout:       o.MaxMsgTimeout,
		MaxChannelConsumers: o.MaxChannelConsumers,
		RequeueOnDisconnect: o.RequeueOnDisconnect,
		LatencyQuantiles:    o.LatencyPercentiles,
		LatencyWindow:       o.LatencyWindow,
	}
}

func openBroker(cfg broker.Config) (*broker.Broker, error) {
	b, err := legacy.Open(cfg)
	if errors.Is(err, broker.ErrNotWritable) {
		return nil, because("failed to persist metadata", err)
	}
	return b, because("failed to load metadata", err)
}
