package nsqlookupd

import (
	"net/http"
	"time"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/httpapi"
	"nsq/internal/version"
	"nsq/nsqlookupd/internal/registry"
)

var errAllTopics = httpapi.BadRequest("INVALID_ARG_TOPIC")

// api is the HTTP interface to a registry.
type api struct{ registry *registry.Registry }

func (a api) routes() []httpapi.Route {
	return []httpapi.Route{
		get("/ping", a.ping),
		get("/info", a.info),
		get("/topics", a.topics),
		get("/nodes", a.nodes),
		get("/debug", a.debug),
		getOfTopic("/channels", a.channels),
		getOfTopic("/lookup", a.lookup),
		post("/topic/create", a.createTopic),
		post("/topic/delete", a.deleteTopic),
		post("/topic/tombstone", a.tombstone),
		post("/channel/create", a.createChannel),
		post("/channel/delete", a.deleteChannel),
	}
}

// get makes a route without parameters.
func get(path string, reply func(http.ResponseWriter) error) httpapi.Route {
	handler := func(w http.ResponseWriter, _ *http.Request, _ httprouter.Params) error { return reply(w) }
	return httpapi.Get(path, handler)
}

// getOfTopic makes a route whose one parameter is a topic, valid or not.
func getOfTopic(path string, reply func(w http.ResponseWriter, topic string) error) httpapi.Route {
	return httpapi.Get(path, httpapi.WithQuery(func(w http.ResponseWriter, _ *http.Request, q httpapi.Query) error {
		topic, err := q.Require("topic")
		if err != nil {
			return err
		}
		return reply(w, topic)
	}))
}

// post makes a route that changes something and has an empty reply.
func post(path string, change func(httpapi.Query) error) httpapi.Route {
	return httpapi.Post(path, httpapi.WithQuery(func(w http.ResponseWriter, _ *http.Request, q httpapi.Query) error {
		if err := change(q); err != nil {
			return err
		}
		return httpapi.Empty(w)
	}))
}

func (api) ping(w http.ResponseWriter) error { return httpapi.Plain(w, http.StatusOK, "OK") }

func (api) info(w http.ResponseWriter) error {
	return httpapi.JSON(w, map[string]string{"version": version.Number})
}

func (a api) topics(w http.ResponseWriter) error {
	return replyWith(w, func(b []byte) []byte { return appendList(b, "topics", a.registry.Topics()) })
}

func (a api) channels(w http.ResponseWriter, topic string) error {
	return replyWith(w, func(b []byte) []byte { return appendList(b, "channels", a.registry.Channels(topic)) })
}

func (a api) lookup(w http.ResponseWriter, topic string) error {
	channels, producers, known := a.registry.Lookup(topic, time.Now())
	if !known {
		return httpapi.ErrTopicNotFound
	}
	return replyWith(w, func(b []byte) []byte { return appendLookup(b, channels, producers) })
}

func (a api) nodes(w http.ResponseWriter) error {
	return replyWith(w, func(b []byte) []byte { return appendNodes(b, a.registry.Nodes(time.Now())) })
}

func (a api) debug(w http.ResponseWriter) error {
	type entry struct {
		ID string `json:"id"`
		registry.Info
		LastUpdate   int64 `json:"last_update"`
		Tombstoned   bool  `json:"tombstoned"`
		TombstonedAt int64 `json:"tombstoned_at"`
	}
	const never = -6795364578871345152 // what NSQ 1.3 makes of the zero time

	entries := make(map[string][]entry)
	for _, r := range a.registry.Registrations() {
		e := entry{ID: r.Info.RemoteAddress, Info: r.Info, LastUpdate: r.Seen().UnixNano(), TombstonedAt: never}
		e.RemoteAddress = "" // called id here
		if !r.TombstonedAt.IsZero() {
			e.Tombstoned, e.TombstonedAt = true, r.TombstonedAt.UnixNano()
		}
		kind := "channel"
		if r.Topic == "" {
			kind = "client"
		} else if r.Channel == "" {
			kind = "topic"
		}
		key := kind + ":" + r.Topic + ":" + r.Channel
		entries[key] = append(entries[key], e)
	}
	return httpapi.JSON(w, entries)
}

func (a api) createTopic(q httpapi.Query) error {
	topic, err := q.Name("topic")
	if err == nil {
		a.registry.Create(topic, "")
	}
	return err
}

func (a api) deleteTopic(q httpapi.Query) error {
	topic, err := oneTopic(q)
	if err == nil {
		a.registry.DeleteTopic(topic)
	}
	return err
}

func (a api) tombstone(q httpapi.Query) error {
	topic, err := oneTopic(q)
	if err != nil {
		return err
	}
	node, err := q.Require("node")
	if err == nil {
		a.registry.Tombstone(topic, node, time.Now())
	}
	return err
}

func (a api) createChannel(q httpapi.Query) error {
	topic, channel, err := q.TopicAndChannel()
	if err == nil {
		a.registry.Create(topic, channel)
	}
	return err
}

func (a api) deleteChannel(q httpapi.Query) error {
	topic, channel, err := q.TopicAndChannel()
	if err == nil && !a.registry.DeleteChannel(topic, channel) {
		return httpapi.ErrChannelNotFound
	}
	return err
}

// oneTopic returns the topic parameter, which may be any text but the wildcard.
func oneTopic(q httpapi.Query) (string, error) {
	topic, err := q.Require("topic")
	if topic == registry.AllTopics {
		return "", errAllTopics
	}
	return topic, err
}
