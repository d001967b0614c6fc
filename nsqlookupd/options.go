package nsqlookupd

import (
	"cmp"
	"errors"
	"time"

	"nsq/internal/daemon"
	"nsq/internal/httpapi"
)

// Options are nsqlookupd's flags. Start from [NewOptions].
type Options struct {
	daemon.Common

	TCPAddress       string `flag:"tcp-address" help:"host:port at which nsqd nodes register"`
	HTTPAddress      string `flag:"http-address" help:"host:port at which consumers and nsqadmin ask"`
	BroadcastAddress string `flag:"broadcast-address" help:"host at which nsqd nodes can reach the HTTP port"`

	InactiveProducerTimeout time.Duration `flag:"inactive-producer-timeout" help:"time without a ping after which a node is hidden"`
	TombstoneLifetime       time.Duration `flag:"tombstone-lifetime" help:"time for which a tombstone hides a node from a topic"`
}

// NewOptions returns the defaults.
func NewOptions() *Options {
	return &Options{
		Common:                  daemon.NewCommon("nsqlookupd"),
		TCPAddress:              "0.0.0.0:4160",
		HTTPAddress:             "0.0.0.0:4161",
		BroadcastAddress:        daemon.Hostname(),
		InactiveProducerTimeout: 5 * time.Minute,
		TombstoneLifetime:       45 * time.Second,
	}
}

// Check reports an option that cannot work. It opens no listener.
func (o *Options) Check() error {
	switch {
	case o.InactiveProducerTimeout <= 0:
		return errors.New("--inactive-producer-timeout must be positive")
	case o.TombstoneLifetime < 0:
		return errors.New("--tombstone-lifetime must not be negative")
	}
	return cmp.Or(
		daemon.CheckTCPAddress(o.TCPAddress),
		daemon.CheckTCPAddress(o.HTTPAddress),
		httpapi.CheckOrigins(o.HTTPTrustedOrigins),
	)
}
