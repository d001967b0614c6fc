package nsqadmin

import "nsq/internal/cluster"

func listTopics(r *request) (any, error) {
	if r.arg("inactive") == "true" {
		topics, err := r.cluster.InactiveTopics(r.Context())
		return map[string]any{"topics": topics}, err
	}
	topics, err := r.cluster.Topics(r.Context())
	return map[string]any{"topics": topics}, err
}

func showTopic(r *request) (any, error) {
	return r.cluster.Topic(r.Context(), cluster.Filter{Topic: r.pathTarget().Topic})
}

func showChannel(r *request) (any, error) {
	t := r.pathTarget()
	return r.cluster.Channel(r.Context(), cluster.Filter{Topic: t.Topic, Channel: t.Channel, Clients: true})
}

func listNodes(r *request) (any, error) {
	nodes, err := r.cluster.Nodes(r.Context())
	return map[string]any{"nodes": nodes}, err
}

func showNode(r *request) (any, error) {
	name := r.params.ByName("node")
	node, err := r.cluster.Node(r.Context(), name)
	if err != nil {
		return nil, err
	}
	stats, err := r.cluster.Stats(r.Context(), []cluster.Node{node}, cluster.Filter{Clients: true})
	if err != nil {
		return nil, err
	}
	sums := sumNode(stats[0].Topics)
	return struct {
		Node          string           `json:"node"`
		Topics        []*cluster.Topic `json:"topics"`
		TotalMessages int64            `json:"total_messages"`
		TotalClients  int64            `json:"total_clients"`
	}{name, append([]*cluster.Topic(nil), stats[0].Topics...), sums.MessageCount, sums.ClientCount}, nil
}

func showCounter(r *request) (any, error) {
	nodes, err := r.cluster.Members(r.Context())
	if err != nil {
		return nil, err
	}
	stats, err := r.cluster.Stats(r.Context(), nodes, cluster.Filter{})
	if err != nil {
		return nil, err
	}
	type counter struct {
		Node         string `json:"node"`
		Topic        string `json:"topic_name"`
		Channel      string `json:"channel_name"`
		MessageCount int64  `json:"message_count"`
	}
	counters := make(map[string]counter)
	for _, s := range stats {
		for _, t := range s.Topics {
			for _, c := range t.Channels {
				counters[t.Name+":"+c.Name+":"+c.Node] = counter{c.Node, t.Name, c.Name, c.MessageCount}
			}
		}
	}
	return map[string]any{"stats": counters}, nil
}
