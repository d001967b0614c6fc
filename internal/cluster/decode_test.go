package cluster

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

// everyField has a different value in each field of /stats, and fields that we do not know.
const everyField = `{"version":"1.3.0","health":"NOK - \"a\\b\" \u00e9","start_time":1, "future": [{"a":"]},"},[1,2]],
"topics":[ {"topic_name":"t","channels":[
	{"channel_name":"c","depth":2,"backend_depth":3,"in_flight_count":4,"deferred_count":5,"message_count":6 ,
	 "zone_local_msg_count":7,"region_local_msg_count":8,"global_msg_count":9,"requeue_count":10,"timeout_count":11,"client_count":-12,
	 "clients":[{"client_id":"}\"","timeout_count":13}],"paused":true,
	 "e2e_processing_latency":{"count":14,"percentiles":[{"quantile":0.99,"value":1.5e+21},{"quantile":1,"value":0}]},
	 "finish_count":15,"dead_count":16,"dropped_count":17,"oldest_message_age":18},
	{"channel_name":"old","clients":[],"paused":false,"e2e_processing_latency":{"count":0,"percentiles":null}},
	{"clients":null,"e2e_processing_latency":null}],
	"depth":19,"backend_depth":20,"message_count":21,"message_bytes":22,"paused":true,"e2e_processing_latency":{"count":23},
	"disk_bytes":24,"dropped_count":25,"damaged_bytes":26},
	{"topic_name":"old","channels":[]} ],
"memory":{"heap_objects":27},"producers":null,"draining":false}`

func TestStatsDecodeAsWithEncodingJSON(t *testing.T) {
	var got, want NodeStats
	if err := json.Unmarshal([]byte(everyField), &want); err != nil {
		t.Fatal(err)
	}
	if err := decodeStats([]byte(everyField), &got); err != nil || !reflect.DeepEqual(got, want) {
		a, _ := json.Marshal(got)
		b, _ := json.Marshal(want)
		t.Errorf("error %v\n got %s\nwant %s", err, a, b)
	}
}

func TestBrokenStatsAreRefused(t *testing.T) {
	broken := []string{everyField + "x", "<html>", `{"start_time":"1"}`, `{"topics":{}}`, `{"draining":1}`, `{"a":` + strings.Repeat("[", 1e6)}
	for n := range len(everyField) {
		broken = append(broken, everyField[:n])
	}
	for _, text := range broken {
		if decodeStats([]byte(text), new(NodeStats)) == nil {
			t.Errorf("accepted %.100q", text)
		}
	}
}

func FuzzAcceptedStatsCanBeMergedAndServed(f *testing.F) {
	f.Add([]byte(everyField))
	f.Add([]byte(`{"topics":[null,{"channels":[null,{"clients":[null]}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var stats NodeStats
		if decodeStats(data, &stats) != nil {
			return
		}
		for _, topic := range stats.Topics {
			topic.annotate(Node{}, time.Now())
		}
		if _, err := json.Marshal(MergeTopics([]NodeStats{stats})); err != nil {
			t.Error(err)
		}
	})
}
