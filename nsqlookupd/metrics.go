package nsqlookupd

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"nsq/nsqlookupd/internal/registry"
)

var (
	producersDesc      = describe("producers", "Connected nsqd nodes, by whether they have pinged in time.", "state")
	topicsDesc         = describe("topics", "Known topics.")
	channelsDesc       = describe("channels", "Known channels, over all topics.")
	tombstonesDesc     = describe("tombstones", "Tombstones in force.")
	topicProducersDesc = describe("topic_producers", "Nodes that a lookup of the topic returns.", "topic")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("nsq_lookupd_"+name, help, labels, nil)
}

// A collector reads the registry at each scrape.
type collector struct{ registry *registry.Registry }

func (c collector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{producersDesc, topicsDesc, channelsDesc, tombstonesDesc, topicProducersDesc} {
		descs <- desc
	}
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	stats := c.registry.Stats(time.Now())
	gauge(producersDesc, stats.Active, "active")
	gauge(producersDesc, stats.Inactive, "inactive")
	gauge(topicsDesc, len(stats.Listed))
	gauge(channelsDesc, stats.Channels)
	gauge(tombstonesDesc, stats.Tombstones)
	for topic, listed := range stats.Listed {
		gauge(topicProducersDesc, listed, topic)
	}
}
