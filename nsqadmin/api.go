package nsqadmin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/cluster"
	"nsq/internal/httpapi"
)

const (
	maxBodyBytes = 1 << 20

	// secretHeader carries the user's secret for the nodes, percent-encoded.
	// Authorization is never passed on: a proxy in front of us may own it.
	secretHeader = "X-NSQ-Secret"
)

var errBodyTooBig = httpapi.NewError(http.StatusRequestEntityTooLarge, "BODY_TOO_BIG").Detailf("nsqadmin takes bodies of up to %d bytes.", maxBodyBytes)

// An endpoint answers a request under /api with a value that encodes as a JSON
// object, or nil for an empty one. The query's warning is added as "message".
type endpoint func(*request) (any, error)

// A request is one call of the API, with the query that serves it.
type request struct {
	*http.Request
	params  httprouter.Params
	args    httpapi.Query
	cluster *cluster.Query
	events  []event // sent if the call succeeds
}

func (s *Server) isAdmin(r *http.Request) bool {
	user := r.Header.Get(s.opts.ACLHTTPHeader)
	return len(s.opts.AdminUsers) == 0 || user != "" && slices.Contains(s.opts.AdminUsers, user)
}

func (s *Server) adminOnly(e endpoint) httpapi.Handler {
	handle := s.open(e)
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
		if !s.isAdmin(r) {
			return httpapi.ErrForbidden
		}
		return handle(w, r, params)
	}
}

func (s *Server) open(e endpoint) httpapi.Handler {
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
		args, err := httpapi.ParseQuery(r)
		if err != nil {
			return err
		}
		sources, err := s.sources(r.Context())
		if err != nil {
			return wireError(err)
		}
		sources.Secret, _ = url.PathUnescape(r.Header.Get(secretHeader)) // a bad escape is no secret

		req := &request{Request: r, params: params, args: args, cluster: s.cluster.Query(sources)}
		result, err := e(req)
		if err != nil {
			return wireError(err)
		}
		s.notifier.send(r, req.events)
		return reply(w, result, req.cluster.Warning())
	}
}

// reply sends the object that result encodes as, with "message" as its last field.
func reply(w http.ResponseWriter, result any, warning error) error {
	var tail struct {
		Message string `json:"message"`
	}
	if warning != nil {
		tail.Message = "WARNING: " + warning.Error()
	}
	w.Header().Set("Cache-Control", "no-store")
	if result == nil {
		return httpapi.JSON(w, tail)
	}
	body, err := json.Marshal(result)
	if err != nil {
		return err
	}
	end, _ := json.Marshal(tail) // a string always encodes
	end[0] = ','
	return httpapi.RawJSON(w, http.StatusOK, append(body[:len(body)-1], end...))
}

// wireError maps what went wrong to the API's codes.
func wireError(err error) error {
	if refusal, ok := errors.AsType[*httpapi.Error](err); ok {
		return refusal
	}
	if access, ok := errors.AsType[cluster.AccessError](err); ok {
		if access.Reply.Status == http.StatusUnauthorized {
			return httpapi.NewError(http.StatusUnauthorized, "AUTH_REQUIRED").Detailf("Node %s needs a valid secret for this.", access.Address)
		}
		return httpapi.NewError(http.StatusForbidden, "SECRET_REFUSED").Detailf("Node %s does not allow this with the secret that was given.", access.Address)
	}
	switch {
	case errors.Is(err, cluster.ErrNodeNotFound):
		return httpapi.NewError(http.StatusNotFound, "NODE_NOT_FOUND")
	case errors.Is(err, cluster.ErrChannelNotFound):
		return httpapi.NewError(http.StatusNotFound, "CHANNEL_NOT_FOUND")
	case errors.Is(err, cluster.ErrUnsupported):
		return httpapi.NewError(http.StatusNotImplemented, "NOT_SUPPORTED").Detailf("This is not available on NSQ 1.3 nodes.")
	}
	return httpapi.NewError(http.StatusBadGateway, "UPSTREAM_ERROR: "+err.Error())
}

// relayed makes an endpoint answer with a node's own refusal, such as
// MESSAGE_NOT_FOUND, which says more than UPSTREAM_ERROR does.
func relayed(e endpoint) endpoint {
	return func(r *request) (any, error) {
		result, err := e(r)
		if _, guarded := errors.AsType[cluster.AccessError](err); guarded {
			return nil, err
		}
		if failure, ok := errors.AsType[*cluster.RequestError](err); ok && failure.Reply.Code != "" {
			refusal := failure.Reply
			return nil, refusal.Detailf("%s answered: %s", failure.Address, cmp.Or(refusal.Detail, refusal.Code))
		}
		return result, err
	}
}

// pathTarget returns the topic or channel that the path names.
func (r *request) pathTarget() cluster.Target {
	// A browser resolves "." and ".." in a path, so the UI sends those names after a "~".
	name := func(param string) string {
		value := r.params.ByName(param)
		if value == "~." || value == "~.." {
			return value[1:]
		}
		return value
	}
	return cluster.Target{Topic: name("topic"), Channel: name("channel")}
}

// argTarget returns the topic, or the channel if there is one, that the query string names.
func (r *request) argTarget() (t cluster.Target, err error) {
	if _, ok := r.args.Get("channel"); ok {
		t.Topic, t.Channel, err = r.args.TopicAndChannel()
	} else {
		t.Topic, err = r.args.Name("topic")
	}
	return t, err
}

// argNode returns the member of the cluster that the query string names.
func (r *request) argNode() (cluster.Node, error) {
	name, err := r.args.Require("node")
	if err != nil {
		return cluster.Node{}, err
	}
	return r.cluster.Node(r.Context(), name)
}

// arg returns an optional parameter, or "".
func (r *request) arg(name string) string {
	value, _ := r.args.Get(name)
	return value
}

func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes+1))
	switch {
	case err != nil:
		return nil, httpapi.ErrInvalidRequest
	case len(body) > maxBodyBytes:
		return nil, errBodyTooBig
	}
	return body, nil
}

// decode reads a JSON body, and refuses a bad one in the parser's words.
func (r *request) decode(v any) error {
	body, err := readBody(r.Request)
	if err != nil {
		return err
	}
	if err := json.NewDecoder(bytes.NewReader(body)).Decode(v); err != nil {
		return httpapi.BadRequest(err.Error())
	}
	return nil
}

func ping(w http.ResponseWriter, _ *http.Request, _ httprouter.Params) error {
	return httpapi.Plain(w, http.StatusOK, "OK")
}
