package nsqlookupd

import (
	"bytes"
	"iter"
	"net/http"
	"strconv"
	"sync"

	"nsq/internal/httpapi"
	"nsq/nsqlookupd/internal/registry"
)

// The replies that grow with the cluster are put together here, without
// reflection: a producer was encoded when it joined, and the characters of a
// valid name need no escape.

var replyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// replyWith sends the JSON object whose members are appended by fill.
func replyWith(w http.ResponseWriter, fill func([]byte) []byte) error {
	buf := replyBuffers.Get().(*[]byte)
	defer replyBuffers.Put(buf)
	*buf = closeWith(fill(append((*buf)[:0], '{')), '}')
	return httpapi.RawJSON(w, http.StatusOK, *buf)
}

// closeWith ends an array or an object whose items are each followed by a comma.
func closeWith(b []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(b, []byte(",")), bracket)
}

func appendList(b []byte, key string, names []string) []byte {
	b = append(append(append(b, '"'), key...), `":[`...)
	for _, name := range names {
		b = append(append(append(b, '"'), name...), `",`...)
	}
	return append(closeWith(b, ']'), ',')
}

func appendLookup(b []byte, channels []string, producers []*registry.Producer) []byte {
	b = append(appendList(b, "channels", channels), `"producers":[`...)
	for _, p := range producers {
		b = append(append(b, p.JSON...), ',')
	}
	return closeWith(b, ']')
}

func appendNodes(b []byte, nodes iter.Seq[registry.Node]) []byte {
	b = append(b, `"producers":[`...)
	for n := range nodes {
		b = append(b, n.JSON[:len(n.JSON)-1]...) // without its closing brace
		b = append(b, `,"tombstones":[`...)
		for _, tombstoned := range n.Tombstones {
			b = append(strconv.AppendBool(b, tombstoned), ',')
		}
		b = append(closeWith(b, ']'), ',')
		b = append(closeWith(appendList(b, "topics", n.Topics), '}'), ',')
	}
	return closeWith(b, ']')
}
