package cluster

import (
	"context"
	"encoding/json"
	"net/http"
)

// A NodePolicy is the policy in force on one node, as the node words it.
type NodePolicy struct {
	Node   string          `json:"node"`
	Policy json.RawMessage `json:"policy"`
}

// Policies returns the target's policy on each node that has policies.
func (q *Query) Policies(ctx context.Context, t Target) ([]NodePolicy, error) {
	nodes, err := q.Producers(ctx, t.Topic)
	if err != nil {
		return nil, err
	}
	policies, errs := each(nodes, func(node Node) (NodePolicy, error) {
		p := NodePolicy{Node: node.Name()}
		err := q.sendGuarded(ctx, node, t.call(http.MethodGet, "policy"), &p.Policy)
		return p, err
	})
	return succeeded(policies, errs), q.settleAdded(errs)
}

// SetPolicy stores a policy on all of the target's nodes. Nil removes the stored one.
func (q *Query) SetPolicy(ctx context.Context, t Target, policy json.RawMessage) error {
	nodes, err := q.Producers(ctx, t.Topic)
	if err != nil {
		return err
	}
	c := t.call(http.MethodPut, "policy")
	if c.body = policy; policy == nil {
		c.method = http.MethodDelete
	}
	return q.settleAdded(q.toNodes(ctx, nodes, c))
}
