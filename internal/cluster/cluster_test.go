package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"nsq/internal/httpapi"
)

func TestVersionsAreOrderedBySemver(t *testing.T) {
	rising := []string{"v2", "0.0.1", "1.3.0-2", "1.3.0-10", "1.3.0-alpha", "1.3.0-alpha.1", "1.3.0-beta", "1.3.0+9-x", "1.10.0"}
	for i, a := range rising {
		for j, b := range rising {
			if got := compareVersions(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%s against %s: got %d", a, b, got)
			}
		}
	}
}

func TestListingsOfOneNodeAreMerged(t *testing.T) {
	node := Node{BroadcastAddress: "::1", TCPPort: 1, HTTPPort: 2, RemoteAddress: "peer"}
	nodes := mergeListings([]listing{
		{Node: node, lookupd: "l1", Topics: []string{"b", "a"}},
		{Node: node, lookupd: "l2", Topics: []string{"b", "c"}, Tombstones: []bool{true}},
	})
	node.RemoteAddresses = []string{"l1/peer", "l2/peer"}
	node.Topics = []NodeTopic{{"a", false}, {"b", true}, {"c", false}}
	if !reflect.DeepEqual(nodes, []Node{node}) || node.Name() != "[::1]:2" {
		t.Errorf("got %+v named %s, want %+v", nodes, node.Name(), node)
	}
}

func TestOldAndNewNodesAreMerged(t *testing.T) {
	now := time.Unix(100, 0)
	var stats []NodeStats
	for i, channel := range []string{
		`"message_count":10,"depth":3,"in_flight_count":1,"global_msg_count":2,"clients":[
			{"client_id":"far","topology_region":"x","connect_ts":40},
			{"client_id":"region","topology_region":"r"},
			{"client_id":"zone","topology_region":"r","topology_zone":"z"}]`,
		`"message_count":10,"finish_count":1,"dead_count":2,"oldest_message_age":7,"zone_local_msg_count":1`,
		`"finish_count":1,"dead_count":3,"oldest_message_age":5`,
	} {
		var topic Topic
		if err := json.Unmarshal([]byte(`{"topic_name":"t","channels":[{"channel_name":"c",`+channel+`}]}`), &topic); err != nil {
			t.Fatal(err)
		}
		topic.annotate(Node{BroadcastAddress: "n", HTTPPort: i + 1, TopologyRegion: "r", TopologyZone: "z"}, now)
		stats = append(stats, NodeStats{Topics: []*Topic{&topic}})
	}

	c := MergeTopics(stats)[0].Channels[0]
	if want := (ChannelExtras{FinishCount: 2, DeadCount: 5, OldestMessageAge: 7}); *c.ChannelExtras != want || c.Finished() != 8 || c.DeliveryCount != 3 {
		t.Errorf("got %+v, %d finished and %d delivered; want %+v, 8 and 3", *c.ChannelExtras, c.Finished(), c.DeliveryCount, want)
	}
	order := []string{c.Clients[0].ClientID, c.Clients[1].ClientID, c.Clients[2].ClientID}
	if !slices.Equal(order, []string{"zone", "region", "far"}) || c.Clients[2].Connected != time.Minute {
		t.Errorf("got clients %v, the last connected for %v", order, c.Clients[2].Connected)
	}
}

func TestConfiguredNodeIsIdentifiedOncePerStart(t *testing.T) {
	var start, infos atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/info" {
			infos.Add(1)
		}
		fmt.Fprintf(w, `{"start_time":%d,"broadcast_address":"run%[1]d","http_port":1}`, start.Load())
	}))
	defer server.Close()
	client := NewClient(httpapi.NewClient(httpapi.ClientConfig{}))
	for _, run := range []int64{1, 1, 2, 2} {
		start.Store(run)
		nodes, err := client.Query(Sources{NSQDs: []string{server.URL}}).Nodes(t.Context())
		if err != nil || nodes[0].Name() != fmt.Sprintf("run%d:1", run) || infos.Load() != run {
			t.Errorf("in run %d: got %+v, %v after %d requests for /info", run, nodes, err, infos.Load())
		}
	}
}

func TestSecretGoesOnlyToGuardedRoutesOfNodes(t *testing.T) {
	secrets := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if secret := r.Header.Get("Authorization"); secret != "" {
			secrets <- r.URL.Path + " " + secret
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	addr := server.Listener.Addr().(*net.TCPAddr)
	client, ctx := NewClient(httpapi.NewClient(httpapi.ClientConfig{})), t.Context()

	q := client.Query(Sources{Lookupds: []string{addr.String()}, Secret: "s"})
	q.Create(ctx, Target{Topic: "t"})
	q.Producers(ctx, "t")
	client.Query(Sources{NSQDs: []string{addr.String()}, Secret: "s"}).Producers(ctx, "t")
	q.Drain(ctx, Node{BroadcastAddress: addr.IP.String(), HTTPPort: addr.Port}, true)
	if len(secrets) != 1 || <-secrets != "/config/drain Bearer s" {
		t.Error("the secret did not go to the guarded route alone")
	}
}
