package stats

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/tcp"
)

// TestClientJSONFollowsTheTags sets one field at a time, so it notices a field
// that is added, moved or confused with another.
func TestClientJSONFollowsTheTags(t *testing.T) {
	samples := []any{"a \"b\" <é>\n\xff", true, 7, int64(8), []tcp.PubCount{{Topic: "t", Count: 1}, {Topic: "u", Count: 2}}}
	for field := range reflect.TypeFor[tcp.ClientStats]().Fields() {
		var client tcp.ClientStats
		for _, sample := range samples {
			if reflect.TypeOf(sample) == field.Type {
				reflect.ValueOf(&client).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(sample))
			}
		}
		var e encoder
		e.client(&client)
		if want, _ := json.Marshal(client); string(e.buf) != string(want) {
			t.Errorf("%s:\ngot  %s\nwant %s", field.Name, e.buf, want)
		}
	}
}

func TestLatencyUnits(t *testing.T) {
	var p printer
	p.latency(broker.Latency{Quantiles: []broker.Quantile{{Value: 0}, {Value: 1000}, {Value: 1500}, {Value: 401948131}, {Value: 7.2e12}}})
	if want := " e2e%: 0.0ns, 1000.0ns, 1.5us, 401.9ms, 7200.0s\n"; string(p.buf) != want {
		t.Errorf("got %q, want %q", p.buf, want)
	}
}

func BenchmarkReport(b *testing.B) {
	r := Report{Topics: make([]broker.TopicStats, 500), Producers: make([]tcp.ClientStats, 500)}
	for i := range r.Topics {
		r.Topics[i] = broker.TopicStats{Name: fmt.Sprint("topic", i), Channels: make([]broker.ChannelStats, 10)}
	}
	buf := make([]byte, 0, r.SizeHint())
	for name, form := range map[string]func([]byte) []byte{"json": r.AppendJSON, "text": r.AppendText} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				form(buf)
			}
		})
	}
}
