package httpserver

import (
	"errors"
	"net/http"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/httpapi"
	"nsq/nsqd/internal/auth"
)

// An access says who may use a route while auth is on.
type access int

const (
	anyone       access = iota
	publisher           // may publish to the topic in the query
	topicAdmin          // is admin of the topic in the query
	channelAdmin        // is admin of the channel in the query
	nodeAdmin           // is admin of the empty topic name
)

// guard puts the auth check before h, so that a stranger learns nothing about
// what exists, and gives the broker's errors their HTTP form.
func (s *server) guard(who access, h httpapi.Handler) httpapi.Handler {
	checked := who != anyone && s.Auth.Enabled()
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
		if checked {
			if err := s.authorize(w, r, who); err != nil {
				return err
			}
		}
		return translate(h(w, r, params))
	}
}

// authorize judges r by the names that its route acts on, and by no others: a
// channel in the query of a topic's route must not narrow the question. A name
// that is missing counts as empty, and the route refuses it later.
func (s *server) authorize(w http.ResponseWriter, r *http.Request, who access) error {
	q, _ := httpapi.ParseQuery(r)
	topic, _ := q.Get("topic")
	action, channel, needs := auth.Admin, "", "admin on this topic"
	switch who {
	case publisher:
		action, needs = auth.Publish, "publish on this topic"
	case channelAdmin:
		channel, _ = q.Get("channel")
		needs = "admin on this channel"
	case nodeAdmin:
		topic, needs = "", "admin on a pattern that matches the empty topic name"
	}

	err := s.Auth.Allow(r, action, topic, channel)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, auth.ErrUnauthorized):
		return httpapi.ErrForbidden.Detailf("The secret has no grant of %s.", needs)
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	if errors.Is(err, auth.ErrNoSecret) {
		return errAuthRequired.Detailf("Send a secret as Authorization: Bearer <secret>, or list this address in --auth-http-trusted-cidr.")
	}
	return errAuthRequired.Detailf("The secret is not in --auth-file, and no auth server vouched for it.")
}
