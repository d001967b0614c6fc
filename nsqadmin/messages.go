package nsqadmin

import (
	"encoding/base64"
	"encoding/json"
	"strconv"

	"nsq/internal/cluster"
	"nsq/internal/httpapi"
)

const (
	defaultPageSize = 50
	maxPageSize     = 1000
)

func listMessages(r *request) (any, error) {
	t, err := r.argTarget()
	if err != nil {
		return nil, err
	}
	search := cluster.Search{Target: t, State: r.arg("state"), ID: r.arg("id"), Contains: r.arg("contains"), Limit: defaultPageSize}
	if text, ok := r.args.Get("limit"); ok {
		if search.Limit, err = strconv.Atoi(text); err != nil || search.Limit < 1 || search.Limit > maxPageSize {
			return nil, httpapi.BadRequest("INVALID_ARG_LIMIT").Detailf("The limit %q is not a number from 1 to %d.", text, maxPageSize)
		}
	}
	after, err := decodeCursor(r.arg("after"))
	if err != nil {
		return nil, httpapi.BadRequest("INVALID_ARG_AFTER").Detailf(`"after" must be the "next" of an earlier reply.`)
	}

	nodes := make([]cluster.Node, 1)
	if r.arg("node") != "" {
		nodes[0], err = r.argNode()
	} else {
		nodes, err = r.cluster.Producers(r.Context(), t.Topic)
	}
	if err != nil {
		return nil, err
	}
	messages, next, err := r.cluster.Messages(r.Context(), nodes, search, after)
	return map[string]any{"messages": append([]cluster.Message{}, messages...), "next": encodeCursor(next)}, err
}

func encodeCursor(c cluster.Cursor) string {
	if len(c) == 0 {
		return ""
	}
	text, _ := json.Marshal(c) // strings always encode
	return base64.RawURLEncoding.EncodeToString(text)
}

func decodeCursor(s string) (c cluster.Cursor, err error) {
	text, err := base64.RawURLEncoding.DecodeString(s)
	if err == nil && s != "" {
		err = json.Unmarshal(text, &c)
	}
	return c, err
}

func actOnMessage(action string) endpoint {
	return func(r *request) (any, error) {
		topic, channel, err := r.args.TopicAndChannel()
		if err != nil {
			return nil, err
		}
		id, err := r.args.Require("id")
		if err != nil {
			return nil, err
		}
		node, err := r.argNode()
		if err != nil {
			return nil, err
		}
		r.announce(event{Action: action + "_message", Topic: topic, Channel: channel, Node: node.Name(), MessageID: id})
		return nil, r.cluster.ActOnMessage(r.Context(), node, cluster.Target{Topic: topic, Channel: channel}, id, action)
	}
}

func actOnDead(action string) endpoint {
	return func(r *request) (any, error) {
		topic, channel, err := r.args.TopicAndChannel()
		if err != nil {
			return nil, err
		}
		t := cluster.Target{Topic: topic, Channel: channel}
		r.announce(eventOn(t, action+"_dead"))
		count, err := r.cluster.ActOnDead(r.Context(), t, action)
		return map[string]any{"count": count}, err
	}
}
