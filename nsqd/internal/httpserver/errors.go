package httpserver

import (
	"errors"
	"net/http"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/httpapi"
	"nsq/nsqd/internal/broker"
)

var (
	errInvalidTopic  = httpapi.BadRequest("INVALID_TOPIC")
	errInvalidDefer  = httpapi.BadRequest("INVALID_DEFER")
	errInvalidPolicy = httpapi.BadRequest("INVALID_POLICY")
	errMsgEmpty      = httpapi.BadRequest("MSG_EMPTY")

	errAuthRequired = httpapi.NewError(http.StatusUnauthorized, "AUTH_REQUIRED")

	errMessageNotFound = httpapi.NewError(http.StatusNotFound, "MESSAGE_NOT_FOUND")

	errMsgTooBig  = httpapi.NewError(http.StatusRequestEntityTooLarge, "MSG_TOO_BIG")
	errBodyTooBig = httpapi.NewError(http.StatusRequestEntityTooLarge, "BODY_TOO_BIG")

	errExiting = httpapi.NewError(http.StatusServiceUnavailable, "EXITING")
)

// translate returns the reply that stands for one of the broker's errors, and
// any other error as it is.
func translate(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, broker.ErrTopicNotFound):
		return httpapi.ErrTopicNotFound
	case errors.Is(err, broker.ErrChannelNotFound):
		return httpapi.ErrChannelNotFound
	case errors.Is(err, broker.ErrMessageNotFound):
		return errMessageNotFound
	case errors.Is(err, broker.ErrExiting):
		return errExiting
	}
	if refusal, ok := errors.AsType[*broker.Refusal](err); ok {
		return &httpapi.Error{Status: http.StatusServiceUnavailable, Code: refusal.Code, Detail: refusal.Detail}
	}
	return err
}

const nameRule = "must be 1 to 64 of the characters . a-z A-Z 0-9 _ -, and may end in %23ephemeral."

// explanations are the details of the errors that NSQ 1.3's routes send bare.
var explanations = map[string]string{
	"INVALID_REQUEST":     "The query has a semicolon or a bad % escape.",
	"MISSING_ARG_TOPIC":   "The query needs topic=<name>.",
	"MISSING_ARG_CHANNEL": "The query needs channel=<name>.",
	"MISSING_ARG_ID":      "The query needs id=<message ID>.",
	"INVALID_ARG_TOPIC":   "The topic's name " + nameRule,
	"INVALID_ARG_CHANNEL": "The channel's name " + nameRule,
	"TOPIC_NOT_FOUND":     "This node has no such topic.",
	"CHANNEL_NOT_FOUND":   "The topic has no such channel on this node.",
	"MESSAGE_NOT_FOUND":   "The channel holds no such message; to be retried, one must be deferred or dead.",
	"EXITING":             "The node is stopping, or the topic or channel is being deleted.",
}

// explained gives a detail to each error of h. It is for the routes that NSQ 1.3
// lacks, where no client can be comparing whole replies.
func explained(h httpapi.Handler) httpapi.Handler {
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
		err := translate(h(w, r, params))
		if reply, ok := errors.AsType[*httpapi.Error](err); ok && reply.Detail == "" {
			return reply.Detailf("%s", explanations[reply.Code])
		}
		return err
	}
}
