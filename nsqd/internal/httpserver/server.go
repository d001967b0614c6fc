// Package httpserver is nsqd's HTTP interface: the routes, who may use each,
// and the translation between requests and the broker.
package httpserver

import (
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"nsq/internal/httpapi"
	"nsq/internal/httpapi/monitor"
	"nsq/internal/logging"
	"nsq/nsqd/internal/auth"
	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/tcp"
)

// Config holds the limits of the routes and the parts of the node that they use.
type Config struct {
	Log            *slog.Logger
	Broker         *broker.Broker
	TCP            *tcp.Server
	Auth           *auth.Authority
	Settings       Settings
	Metrics        []prometheus.Collector
	Info           Info
	Started        time.Time
	TrustedOrigins []string

	MaxMsgSize, MaxBodySize, MaxMemBytes int64
	MaxDeferTimeout                      time.Duration
}

// Settings are the node's options, as /config reads and changes them.
type Settings interface {
	// Lookup returns the value in force of the option that has this TOML key.
	Lookup(key string) (value any, ok bool)
	SetLogLevel(logging.Level)
	SetLookupds(addresses []string) error
	SetDraining(bool)
}

type server struct {
	Config
	largeBodies *semaphore.Weighted // bytes; see body
}

// New returns the router for the HTTP and HTTPS ports.
func New(cfg Config) (*httpapi.Router, error) {
	router, err := httpapi.NewRouter(cfg.Log, cfg.TrustedOrigins)
	if err != nil {
		return nil, err
	}
	s := &server{cfg, semaphore.NewWeighted(cfg.MaxMemBytes)}
	add := func(who access, routes ...httpapi.Route) {
		for _, route := range routes {
			route.Handler = s.guard(who, route.Handler)
			router.Add(route)
		}
	}
	add(anyone,
		httpapi.Get("/ping", s.ping),
		httpapi.Get("/info", s.info),
		httpapi.Get("/stats", withCall(s.stats)),
		s.metricsRoute(),
	)
	add(publisher,
		httpapi.Route{Method: http.MethodPost, Path: "/pub", Handler: s.pub, Quiet: true},
		httpapi.Route{Method: http.MethodPost, Path: "/mpub", Handler: s.mpub, Quiet: true},
	)
	add(topicAdmin, httpapi.Post("/topic/create", withCall(s.createTopic)))
	add(topicAdmin, s.topics().routes()...)
	add(channelAdmin, httpapi.Post("/channel/create", withCall(s.createChannel)))
	add(channelAdmin, s.channels().routes()...)
	add(channelAdmin,
		httpapi.Post("/channel/message/delete", explained(s.onMessage((*broker.Channel).DeleteMessage))),
		httpapi.Post("/channel/message/retry", explained(s.onMessage((*broker.Channel).RetryMessage))),
		httpapi.Post("/channel/dead/retry", explained(s.onDead((*broker.Channel).RetryDead))),
		httpapi.Post("/channel/dead/empty", explained(s.onDead((*broker.Channel).EmptyDead))),
	)
	add(nodeAdmin,
		httpapi.Get("/config/:key", s.options().Get),
		httpapi.Put("/config/:key", s.putOption),
		httpapi.Put("/debug/setblockrate", setBlockRate),
		httpapi.Post("/debug/freememory", freeMemory),
	)
	add(nodeAdmin, monitor.PprofRoutes("/debug/pprof/")...)
	return router, nil
}

// RequireTLS returns the handler for a plain port that only points to the HTTPS
// port, which is 0 if there is none.
func RequireTLS(httpsPort int) http.Handler {
	body := fmt.Appendf(nil, `{"message": "TLS_REQUIRED", "https_port": %d}`, httpsPort)
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		httpapi.RawJSON(w, http.StatusForbidden, body)
	})
}
