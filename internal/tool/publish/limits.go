package publish

import (
	"encoding/binary"
	"fmt"
	"strings"
)

const sizeLength = 4 // of an MPUB's count, and of each message's size

// regrowAfter is how many OKs double a count that a full queue has lowered.
// Each try that is too large costs a new connection.
const regrowAfter = 1000

// limits bound an MPUB.
type limits struct {
	body    int // bytes
	message int // bytes; a longer one travels alone, so that it alone is refused
	count   int // messages
	oks     int // since count last changed
}

// Larger batches than this are no faster.
var defaultLimits = limits{body: 256 << 10, message: 256 << 10, count: 64 << 10}

// fit returns how many of the first bodies go into one command: at least one.
func (l *limits) fit(bodies [][]byte) int {
	size := sizeLength
	for i, body := range bodies {
		if size += sizeLength + len(body); size > l.body || i == l.count || len(body) > l.message {
			return max(i, 1)
		}
	}
	return len(bodies)
}

// learn lowers the limit that a refusal names, and reports whether the refused
// bodies will now be split, and so deserve another try.
func (l *limits) learn(reason refusal, bodies [][]byte) bool {
	var size, limit int
	if _, err := fmt.Sscanf(string(reason), "E_BAD_BODY MPUB body too big %d > %d", &size, &limit); err == nil {
		l.body = min(l.body, limit)
	} else if _, err := fmt.Sscanf(string(reason), "E_BAD_MESSAGE MPUB message too big %d > %d", &size, &limit); err == nil {
		l.message = min(l.message, limit)
	} else if strings.HasPrefix(string(reason), "E_MPUB_FAILED MPUB failed QUEUE_FULL") { // fewer may fit
		l.count, l.oks = max(len(bodies)/2, 1), 0
	}
	return l.fit(bodies) < len(bodies)
}

// accepted notes an OK. The room in a queue changes, unlike the limits on size.
func (l *limits) accepted() {
	if l.oks++; l.oks == regrowAfter {
		l.count, l.oks = min(2*l.count, defaultLimits.count), 0
	}
}

// appendBodies appends the body of an MPUB. go-nsq's MultiPublish does the
// same, but allocates for the batch and again for each message.
func appendBodies(dst []byte, bodies [][]byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(bodies)))
	for _, body := range bodies {
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(body))), body...)
	}
	return dst
}
