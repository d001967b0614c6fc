package httpserver

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"nsq/internal/httpapi"
	"nsq/internal/nsqtest"
	"nsq/internal/vfs/faultfs"
	"nsq/nsqd/internal/broker"
	"nsq/nsqd/internal/metrics"
)

func TestTranslate(t *testing.T) {
	for cause, want := range map[error]httpapi.Error{
		broker.ErrTopicNotFound:                      {Status: 404, Code: "TOPIC_NOT_FOUND"},
		broker.ErrChannelNotFound:                    {Status: 404, Code: "CHANNEL_NOT_FOUND"},
		broker.ErrMessageNotFound:                    {Status: 404, Code: "MESSAGE_NOT_FOUND"},
		broker.ErrExiting:                            {Status: 503, Code: "EXITING"},
		broker.ErrDiskFull:                           {Status: 503, Code: "DISK_FULL"},
		broker.ErrDiskError:                          {Status: 503, Code: "DISK_ERROR"},
		broker.ErrQueueFull:                          {Status: 503, Code: "QUEUE_FULL"},
		broker.ErrOverloaded:                         {Status: 503, Code: "OVERLOADED"},
		broker.ErrDraining:                           {Status: 503, Code: "DRAINING", Detail: broker.ErrDraining.Detail},
		fmt.Errorf("wrapped: %w", broker.ErrExiting): {Status: 503, Code: "EXITING"},
	} {
		if got, ok := errors.AsType[*httpapi.Error](translate(cause)); !ok || *got != want {
			t.Errorf("%v: got %+v, want %+v", cause, got, want)
		}
	}
	for _, other := range []error{nil, io.EOF} {
		if got := translate(other); got != other {
			t.Errorf("%v became %v", other, got)
		}
	}
}

// serveOnTestDisk serves a broker that has one message in channel c of topic t.
func serveOnTestDisk(t *testing.T) (nsqtest.API, *broker.Broker, *faultfs.Disk) {
	log, disk := slog.New(slog.DiscardHandler), faultfs.NewDisk(rand.New(rand.NewPCG(1, 1)))
	b, err := broker.Open(broker.Config{
		FS: disk.Start(), DataPath: "/", Log: log, SyncEvery: 2500, SyncTimeout: time.Second, MaxBytesPerFile: 1 << 20, MaxMemBytes: 1 << 20,
	})
	if err != nil {
		t.Fatal(err)
	}
	zero := func() int64 { return 0 }
	router, err := New(Config{
		Log: log, Broker: b, Settings: struct{ Settings }{}, MaxMsgSize: 100, MaxBodySize: 100, MaxMemBytes: 1 << 20,
		Metrics: []prometheus.Collector{metrics.Node{Broker: b, Connections: zero, Refused: zero, Lookupds: func() map[string]bool { return nil }}},
	})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(router)
	t.Cleanup(server.Close)
	api := nsqtest.NewAPI(t, server.Listener.Addr().String(), nil)
	api.Create("t", "c")
	api.Publish("t", "m")
	return api, b, disk
}

func wantWritesRefused(t *testing.T, api nsqtest.API, code string) {
	t.Helper()
	for _, path := range []string{
		"/pub?topic=t", "/mpub?topic=t", "/topic/create?topic=new", "/channel/create?topic=t&channel=new",
		"/topic/empty?topic=t", "/channel/empty?topic=t&channel=c",
	} {
		if reply := api.Do("POST "+path, "m"); reply.Status != 503 || reply.Code != code {
			t.Errorf("%s: got %d %s, want %s", path, reply.Status, reply.Body, code)
		}
	}
}

func TestAStoppedBrokerIsExiting(t *testing.T) {
	api, b, _ := serveOnTestDisk(t)
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	wantWritesRefused(t, api, "EXITING")
}

func TestAFailingDiskIsNamedAndUnhealthy(t *testing.T) {
	for code, failure := range map[string]error{"DISK_FULL": syscall.ENOSPC, "DISK_ERROR": syscall.EIO} {
		api, b, disk := serveOnTestDisk(t)
		defer b.Close()
		disk.SetFault(func(op, _ string) error {
			if op == "write" {
				return failure
			}
			return nil
		})
		wantWritesRefused(t, api, code)

		ping := api.Do("GET /ping", "")
		if ping.Status != 500 || !strings.HasPrefix(ping.Body, "NOK - ") || !strings.Contains(ping.Body, failure.Error()) {
			t.Errorf("/ping: got %d %s", ping.Status, ping.Body)
		}
		var stats nsqtest.Figures
		api.Get("/stats?format=json&include_clients=0", &stats)
		if depth := stats.List("topics")[0].List("channels")[0].Int("depth"); stats["health"] != ping.Body || depth != 1 {
			t.Errorf("/stats: got %v", stats)
		}
		if !strings.Contains(api.Must("GET /metrics", ""), "\nnsq_healthy 0\n") {
			t.Errorf("%s: nsq_healthy is not 0", code)
		}
	}
}
