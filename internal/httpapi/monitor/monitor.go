// Package monitor provides the routes by which a daemon is watched: /metrics and
// Go's profiles. It is apart from httpapi so that the tools link neither.
package monitor

import (
	"log/slog"
	"net/http"
	"net/http/pprof"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"nsq/internal/httpapi"
	"nsq/internal/logging"
	"nsq/internal/version"
)

// PprofRoutes returns Go's profiling routes under /debug/pprof. The path of
// their index is given, because nsqd's ends in a slash and nsqlookupd's does not.
func PprofRoutes(index string) []httpapi.Route {
	route := func(method, path string, h http.HandlerFunc) httpapi.Route {
		return httpapi.Route{Method: method, Path: path, Handler: httpapi.Adapt(h), Quiet: true}
	}
	routes := []httpapi.Route{
		route(http.MethodGet, index, pprof.Index),
		route(http.MethodGet, "/debug/pprof/cmdline", pprof.Cmdline),
		route(http.MethodGet, "/debug/pprof/symbol", pprof.Symbol),
		route(http.MethodPost, "/debug/pprof/symbol", pprof.Symbol),
		route(http.MethodGet, "/debug/pprof/profile", pprof.Profile),
	}
	for _, name := range []string{"heap", "goroutine", "block", "mutex", "threadcreate"} {
		routes = append(routes, route(http.MethodGet, "/debug/pprof/"+name, pprof.Handler(name).ServeHTTP))
	}
	return routes
}

// MetricsRoute returns GET /metrics for Prometheus: the given collectors, the Go
// runtime's, the process's and nsq_build_info.
func MetricsRoute(log *slog.Logger, own ...prometheus.Collector) httpapi.Route {
	// Registering reads the process's figures, which a start need not wait for.
	handler := sync.OnceValue(func() http.Handler { return metricsHandler(log, own) })
	serve := func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) }
	return httpapi.Route{Method: http.MethodGet, Path: "/metrics", Handler: httpapi.Adapt(http.HandlerFunc(serve)), Quiet: true}
}

func metricsHandler(log *slog.Logger, own []prometheus.Collector) http.Handler {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name:        "nsq_build_info",
		Help:        "Always 1; the label is the version of this program.",
		ConstLabels: prometheus.Labels{"version": version.Number},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(build, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(own...)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorLog:      logging.Warnings(log, "HTTP: metrics are incomplete"),
		ErrorHandling: promhttp.ContinueOnError,
	})
}
