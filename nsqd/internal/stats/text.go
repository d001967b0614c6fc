package stats

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"nsq/internal/version"
	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/tcp"
)

// AppendText appends the report in NSQ's text layout, which scripts parse.
func (r *Report) AppendText(dst []byte) []byte {
	p := &printer{dst, time.Now()}
	p.buf = fmt.Appendf(p.buf, "%s\nstart_time %s\nuptime %s\n\nHealth: %s\n",
		version.Banner("nsqd"), r.Started.Format(time.RFC3339), p.now.Sub(r.Started), r.Health)
	if r.Memory != nil {
		p.raw("\nMemory:\n")
		for name, value := range r.Memory.Gauges() {
			p.memory(name, value)
		}
		p.memory("gc_total_runs", r.Memory.GCRuns)
	}

	p.raw("\nTopics:")
	if len(r.Topics) == 0 {
		p.raw(" None\n")
	}
	for i := range r.Topics {
		p.topic(&r.Topics[i], r.Filter.Topic)
	}

	p.raw("\nProducers:")
	if len(r.Producers) == 0 {
		p.raw(" None")
	}
	p.raw("\n")
	for i := range r.Producers {
		p.client("   ", &r.Producers[i])
	}
	return p.buf
}

// A printer appends columns, several times as fast as fmt. Each lead is the
// literal text before a value, which is padded on the right to its width.
type printer struct {
	buf []byte
	now time.Time
}

func (p *printer) raw(text string) { p.buf = append(p.buf, text...) }

func (p *printer) pad(n int) {
	for range n {
		p.buf = append(p.buf, ' ')
	}
}

func (p *printer) text(lead, value string, width int) {
	p.raw(lead)
	p.raw(value)
	p.pad(width - utf8.RuneCountInString(value))
}

func (p *printer) int(lead string, value int64, width int) {
	p.raw(lead)
	start := len(p.buf)
	p.buf = strconv.AppendInt(p.buf, value, 10)
	p.pad(width - (len(p.buf) - start))
}

func (p *printer) memory(name string, value int64) {
	p.text("   ", name, 25)
	p.int("\t", value, 0)
	p.raw("\n")
}

func pausedMark(paused bool) string {
	if paused {
		return "*P ["
	}
	return "   ["
}

func (p *printer) topic(t *broker.TopicStats, topicFilter string) {
	p.raw("\n")
	p.text(pausedMark(t.Paused), t.Name, 15)
	p.int("] depth: ", t.Depth, 5)
	p.int(" be-depth: ", t.BackendDepth, 5)
	p.int(" msgs: ", t.MessageCount, 8)
	p.latency(t.Latency)
	for i := range t.Channels {
		c := &t.Channels[i]
		p.raw("   ")
		p.text(pausedMark(c.Paused), c.Name, 25)
		p.int("] depth: ", c.Depth, 5)
		p.int(" be-depth: ", c.BackendDepth, 5)
		p.int(" inflt: ", c.InFlightCount, 4)
		p.int(" def: ", c.DeferredCount, 4)
		p.int(" re-q: ", c.RequeueCount, 5)
		p.int(" timeout: ", c.TimeoutCount, 5)
		p.int(" msgs: ", c.MessageCount, 8)
		p.latency(c.Latency)
		for _, consumer := range c.Consumers {
			client := tcp.Subscriber(consumer, topicFilter)
			p.client("        ", &client)
		}
	}
}

func (p *printer) latency(l broker.Latency) {
	p.raw(" e2e%: ")
	for i, q := range l.Quantiles {
		if i > 0 {
			p.raw(", ")
		}
		value, unit := q.Value, "ns"
		for _, larger := range []string{"us", "ms", "s"} {
			if value > 1000 {
				value, unit = value/1000, larger
			}
		}
		p.buf = append(strconv.AppendFloat(p.buf, value, 'f', 1, 64), unit...)
	}
	p.raw("\n")
}

func (p *printer) client(indent string, c *tcp.ClientStats) {
	_, port, _ := net.SplitHostPort(c.RemoteAddress)
	p.raw(indent)
	p.text("[V2 ", printable(c.Hostname+":"+port+" "+c.UserAgent), 21)
	if len(c.PubCounts) > 0 {
		p.publisher(c.PubCounts)
	} else {
		p.int("] state: ", int64(c.State), 0)
		p.int(" inflt: ", c.InFlightCount, 4)
		p.int(" rdy: ", c.ReadyCount, 4)
		p.int(" fin: ", c.FinishCount, 8)
		p.int(" re-q: ", c.RequeueCount, 8)
		p.int(" msgs: ", c.MessageCount, 8)
	}
	p.text(" connected: ", p.now.Sub(time.Unix(c.ConnectTime, 0)).Truncate(time.Second).String(), 0)
	p.raw("\n")
}

func (p *printer) publisher(counts []tcp.PubCount) {
	var sum int64
	for _, c := range counts {
		sum += c.Count
	}
	p.int("] msgs: ", sum, 8)
	lead := " topics: "
	for _, c := range counts {
		p.text(lead, c.Topic, 0)
		p.int("=", c.Count, 0)
		lead = ","
	}
}

// printable escapes a client's text if it could break the line or drive a
// terminal, or has been cut in the middle of a character.
func printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}
