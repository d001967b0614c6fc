package httpapi

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/protocol"
)

// A Query is a request's query string, known to be well formed. Unlike
// url.Values it allocates only for a value that has escapes.
type Query struct{ raw string }

// ParseQuery returns the query of r, or [ErrInvalidRequest] if that has a
// semicolon or a bad escape.
func ParseQuery(r *http.Request) (Query, error) {
	raw := r.URL.RawQuery
	if _, err := url.QueryUnescape(raw); err != nil || strings.Contains(raw, ";") {
		return Query{}, ErrInvalidRequest
	}
	return Query{raw}, nil
}

// WithQuery makes a Handler of a function that needs a well-formed query.
func WithQuery(h func(http.ResponseWriter, *http.Request, Query) error) Handler {
	return func(w http.ResponseWriter, r *http.Request, _ httprouter.Params) error {
		q, err := ParseQuery(r)
		if err != nil {
			return err
		}
		return h(w, r, q)
	}
}

// Get returns the first value of a parameter, and whether it is there. An empty
// one is there.
func (q Query) Get(name string) (value string, ok bool) {
	for pair := range strings.SplitSeq(q.raw, "&") {
		key, value, _ := strings.Cut(pair, "=")
		if unescape(key) == name {
			return unescape(value), true
		}
	}
	return "", false
}

// Require is Get, with the error MISSING_ARG_<NAME> for an absent parameter.
func (q Query) Require(name string) (string, error) {
	value, ok := q.Get(name)
	if !ok {
		return "", BadRequest("MISSING_ARG_" + strings.ToUpper(name))
	}
	return value, nil
}

// Name is Require, with the error INVALID_ARG_<NAME> for a value that cannot
// name a topic or a channel.
func (q Query) Name(name string) (string, error) {
	value, err := q.Require(name)
	if err == nil && !protocol.ValidName(value) {
		return "", BadRequest("INVALID_ARG_" + strings.ToUpper(name))
	}
	return value, err
}

// TopicAndChannel returns the valid names that a channel's route needs.
func (q Query) TopicAndChannel() (topic, channel string, err error) {
	if topic, err = q.Name("topic"); err == nil {
		channel, err = q.Name("channel")
	}
	return topic, channel, err
}

func unescape(s string) string {
	s, _ = url.QueryUnescape(s) // ParseQuery has checked the escapes
	return s
}
