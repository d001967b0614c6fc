package nsqadmin

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"nsq/internal/cluster"
	"nsq/internal/httpapi"
	"nsq/internal/protocol"
)

var errInvalidTopic = httpapi.BadRequest("INVALID_TOPIC")

func create(r *request) (any, error) {
	var t cluster.Target
	if err := r.decode(&t); err != nil {
		return nil, err
	}
	switch {
	case !protocol.ValidName(t.Topic):
		return nil, errInvalidTopic
	case t.Channel != "" && !protocol.ValidName(t.Channel):
		return nil, httpapi.BadRequest("INVALID_CHANNEL")
	}
	r.announce(event{Action: "create_topic", Topic: t.Topic})
	if t.Channel != "" {
		r.announce(eventOn(t, "create_channel"))
	}
	return nil, r.cluster.Create(r.Context(), t)
}

func act(r *request) (any, error) {
	var body struct{ Action string }
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"pause", "unpause", "empty"}, body.Action) {
		return nil, httpapi.BadRequest("INVALID_ACTION")
	}
	t := r.pathTarget()
	r.announce(eventOn(t, body.Action+"_"+t.Kind()))
	return nil, r.cluster.Act(r.Context(), t, body.Action)
}

func remove(r *request) (any, error) {
	t := r.pathTarget()
	if t.Topic == "*" { // NSQ 1.3's lookupd would forget every topic
		return nil, errInvalidTopic
	}
	r.announce(eventOn(t, "delete_"+t.Kind()))
	return nil, r.cluster.Delete(r.Context(), t)
}

func tombstone(r *request) (any, error) {
	var body struct{ Topic string }
	if err := r.decode(&body); err != nil {
		return nil, httpapi.BadRequest("INVALID_BODY")
	}
	if !protocol.ValidName(body.Topic) {
		return nil, errInvalidTopic
	}
	node, err := r.cluster.Node(r.Context(), r.params.ByName("node"))
	if err != nil {
		return nil, err
	}
	r.announce(event{Action: "tombstone_topic_producer", Topic: body.Topic, Node: node.Name()})
	return nil, r.cluster.Tombstone(r.Context(), body.Topic, node)
}

func publish(r *request) (any, error) {
	topic, err := r.args.Name("topic")
	if err != nil {
		return nil, err
	}
	var delayMillis uint64
	if text, ok := r.args.Get("defer"); ok {
		if delayMillis, err = strconv.ParseUint(text, 10, 40); err != nil {
			return nil, httpapi.BadRequest("INVALID_DEFER").Detailf("The delay %q is not a number of milliseconds.", text)
		}
	}
	body, err := readBody(r.Request)
	if err != nil {
		return nil, err
	}
	node, err := r.argNode()
	if err != nil {
		return nil, err
	}
	r.announce(event{Action: "publish_message", Topic: topic, Node: node.Name()})
	return nil, r.cluster.Publish(r.Context(), node, topic, body, time.Duration(delayMillis)*time.Millisecond)
}

func (s *Server) drain(r *request) (any, error) {
	var on *bool
	if err := r.decode(&on); err != nil || on == nil {
		return nil, httpapi.BadRequest("INVALID_BODY").Detailf("The body must be true or false.")
	}
	node, err := r.argNode()
	if err != nil {
		return nil, err
	}
	action := "undrain_node"
	if *on {
		action = "drain_node"
	}
	r.announce(event{Action: action, Node: node.Name()})
	if err := r.cluster.Drain(r.Context(), node, *on); err != nil {
		return nil, err
	}
	s.roster.measured(node.Name(), nil, *on, time.Now()) // an empty node exits before any page sees it drain
	return nil, nil
}

func showPolicies(r *request) (any, error) {
	t, err := r.argTarget()
	if err != nil {
		return nil, err
	}
	policies, err := r.cluster.Policies(r.Context(), t)
	return map[string]any{"nodes": append([]cluster.NodePolicy{}, policies...)}, err
}

func setPolicy(r *request) (any, error) {
	t, err := r.argTarget()
	if err != nil {
		return nil, err
	}
	var policy json.RawMessage
	if err := r.decode(&policy); err != nil {
		return nil, err
	}
	r.announce(eventOn(t, "set_policy"))
	return nil, r.cluster.SetPolicy(r.Context(), t, policy)
}

func deletePolicy(r *request) (any, error) {
	t, err := r.argTarget()
	if err != nil {
		return nil, err
	}
	r.announce(eventOn(t, "delete_policy"))
	return nil, r.cluster.SetPolicy(r.Context(), t, nil)
}
