package publish

import (
	"encoding/binary"
	"fmt"
)

const sizeLength = 4 // of an MPUB's count, and of each message's size

// limits bound an MPUB, in bytes.
type limits struct {
	body    int
	message int // a longer one travels alone, so that it alone is refused
}

// Larger batches than this are no faster.
var defaultLimits = limits{body: 256 << 10, message: 256 << 10}

// fit returns how many of the first bodies go into one command: at least one.
func (l *limits) fit(bodies [][]byte) int {
	size := sizeLength
	for i, body := range bodies {
		if size += sizeLength + len(body); size > l.body || len(body) > l.message {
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
	}
	return l.fit(bodies) < len(bodies)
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
