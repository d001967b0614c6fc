package legacy

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"time"

	"nsq/internal/protocol"
	"nsq/nsqd/internal/broker"
)

type idleSink struct{}

func (idleSink) Wake(broker.Urgency) {}
func (idleSink) Close()              {}
func (idleSink) RemoteAddr() string  { return "test" }

// publish adds a message to the backlog of a topic that has no channel.
func publish(t *testing.T, b *broker.Broker, name, body string, delay time.Duration) broker.Message {
	topic, err := b.Topic(name)
	must(t, err)
	batch := b.NewBatch()
	defer batch.Release()
	must(t, batch.Add([]byte(body), delay))
	must(t, topic.Publish(batch))
	page, err := topic.List(broker.Query{Limit: 100})
	must(t, err)
	return page.Messages[len(page.Messages)-1]
}

// record writes a message as NSQ 1.3 does.
func record(m broker.Message, deliveries uint16) string {
	data := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(nil, uint64(m.Timestamp)), deliveries)
	data = fmt.Appendf(data, "%016x%s", uint64(m.ID), m.Body)
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(data)))) + string(data)
}

func TestExportKeepsMessagesOfEveryState(t *testing.T) {
	disk := oldDisk(t, 0, nil)
	cfg := config(disk.Start())
	cfg.MaxMsgTimeout = time.Hour
	b, err := Open(cfg)
	must(t, err)
	half := func(topic, name string, delay time.Duration) broker.Message { // two fill a file exactly
		return publish(t, b, topic, fmt.Sprintf("%-*s", int(cfg.MaxBytesPerFile)/2-recordHeaderSize, name), delay)
	}
	finished, dead, requeued, inFlight := half("t", "finished", 0), half("t", "dead", 0), half("t", "requeued", 0), half("t", "in flight", 0)
	delayed, large, last := half("t", "delayed", time.Hour), publish(t, b, "t", strings.Repeat("x", 300), 0), half("t", "last", 0)
	kept := half("u", "delayed in a topic", time.Hour)

	c, err := b.Subscribe("t", "c", broker.Subscription{Sink: idleSink{}, MsgTimeout: time.Hour})
	must(t, err)
	topic, _ := b.FindTopic("t")
	channel, _ := topic.FindChannel("c")
	c.SetReady(4)
	c.Take(nil, 1<<20)
	c.SetReady(0)
	_, err = c.Finish([]protocol.ID{finished.ID})
	must(t, err)
	must(t, c.Requeue(requeued.ID, time.Hour))
	must(t, channel.SetPolicy(&broker.Policy{MaxAttempts: 1}))
	must(t, c.Requeue(dead.ID, 0))
	must(t, channel.SetPolicy(nil))
	c.Close()
	must(t, b.Close())

	var log strings.Builder
	cfg.FS, cfg.Log = disk.Start(), slog.New(slog.NewTextHandler(&log, nil))
	must(t, Export(cfg))
	if got, want := contents(t, disk), map[string]string{
		"t:c.diskqueue.000000.dat": record(dead, 1) + record(requeued, 1),
		"t:c.diskqueue.000001.dat": record(inFlight, 1) + record(delayed, 0),
		"t:c.diskqueue.000002.dat": record(large, 0),
		"t:c.diskqueue.000003.dat": record(last, 0),
		"t:c.diskqueue.meta.dat":   "6\n0,0\n3,100\n",
		"u.diskqueue.000000.dat":   record(kept, 0),
		"u.diskqueue.meta.dat":     "1\n0,0\n0,100\n",
		"nsqd.dat": `{"topics":[{"name":"t","paused":false,"channels":[{"name":"c","paused":false}]},` +
			`{"name":"u","paused":false,"channels":null}],"version":"1.3.0"}`,
	}; !maps.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	for _, want := range []string{"queue=t:c messages=6 largest=300\n", "queue=t:c deferred=2 dead=1\n", "queue=u deferred=1 dead=0\n"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("want %sin\n%s", want, &log)
		}
	}
}
