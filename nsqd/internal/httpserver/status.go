package httpserver

import (
	"net/http"
	"time"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/bufpool"
	"nsq/internal/httpapi"
	"nsq/internal/httpapi/monitor"
	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/memstats"
	"nsq/nsqd/internal/metrics"
	"nsq/nsqd/internal/stats"
)

// Info is the reply to /info.
type Info struct {
	Version                string        `json:"version"`
	BroadcastAddress       string        `json:"broadcast_address"`
	Hostname               string        `json:"hostname"`
	HTTPPort               int           `json:"http_port"`
	TCPPort                int           `json:"tcp_port"`
	StartTime              int64         `json:"start_time"`
	MaxHeartbeatInterval   time.Duration `json:"max_heartbeat_interval"`
	MaxOutputBufferSize    int           `json:"max_output_buffer_size"`
	MaxOutputBufferTimeout time.Duration `json:"max_output_buffer_timeout"`
	MaxDeflateLevel        int           `json:"max_deflate_level"`
	TopologyZone           string        `json:"topology_zone"`
	TopologyRegion         string        `json:"topology_region"`
	Draining               bool          `json:"draining"` // the server fills it in
}

func (s *server) info(w http.ResponseWriter, _ *http.Request, _ httprouter.Params) error {
	info := s.Info
	info.Draining = s.Broker.Draining()
	return httpapi.JSON(w, info)
}

func (s *server) health() (text string, status int) {
	if err := s.Broker.Health(); err != nil {
		return "NOK - " + err.Error(), http.StatusInternalServerError
	}
	return "OK", http.StatusOK
}

func (s *server) ping(w http.ResponseWriter, _ *http.Request, _ httprouter.Params) error {
	text, status := s.health()
	return httpapi.Plain(w, status, text)
}

// metricsRoute serves the registry's metrics and then those of the queues, so it
// holds the registry to plain text.
func (s *server) metricsRoute() httpapi.Route {
	route := monitor.MetricsRoute(s.Log, s.Metrics...)
	registry := route.Handler
	route.Handler = func(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
		plain := *r
		plain.Header = nil
		if err := registry(w, &plain, params); err != nil {
			return err
		}
		metrics.WriteQueues(w, s.Broker.Stats(broker.Filter{})) // fails only if the client is gone
		return nil
	}
	return route
}

func (s *server) stats(c call) error {
	filter := broker.Filter{Consumers: isOn(c.query, "include_clients", true)}
	filter.Topic, _ = c.query.Get("topic")
	filter.Channel, _ = c.query.Get("channel")
	report := stats.Report{Started: s.Started, Filter: filter, Topics: s.Broker.Stats(filter), Draining: s.Broker.Draining()}
	report.Health, _ = s.health()
	if isOn(c.query, "include_mem", true) {
		report.Memory = memstats.Read()
	}
	if filter.Topic != "" {
		_, err := s.Broker.FindTopic(filter.Topic)
		report.UnknownTopic = err != nil
	}
	if filter.Consumers && !report.UnknownTopic {
		report.Producers = s.TCP.Producers(filter.Topic)
	}

	buffer := bufpool.Get(report.SizeHint())
	defer buffer.Put()
	if format, _ := c.query.Get("format"); format == "json" {
		return httpapi.RawJSON(c.w, http.StatusOK, report.AppendJSON(buffer.B))
	}
	return httpapi.Text(c.w, string(report.AppendText(buffer.B)))
}
