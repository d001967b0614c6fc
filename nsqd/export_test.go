package nsqd

import "nsq/internal/httpapi"

// Routes returns what the node's router serves.
func (n *Node) Routes() []httpapi.Route { return n.router.Routes() }

// LimitConnections lowers the cap. It must be called before Run.
func (n *Node) LimitConnections(limit int64) { n.gate.limit = limit }

var ConnectionLimit = connectionLimit
