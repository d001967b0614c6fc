// Package httpapi holds the conventions of NSQ's HTTP interfaces, for servers
// and for their clients: routing, replies, errors, queries and limits.
//
//	router, err := httpapi.NewRouter(log, trustedOrigins)
//	router.Add(httpapi.Route{Method: "GET", Path: "/info", Handler: s.info})
//	err = httpapi.Serve(ctx, listener, router, log)
package httpapi

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"runtime/debug"
	"slices"
	"time"

	"github.com/julienschmidt/httprouter"
)

// A Handler answers a request, usually by returning the result of [JSON], [Text]
// or [Empty]. If it has written nothing it may return an error instead: an
// [*Error] is sent as it is, and any other is logged and sent as INTERNAL_ERROR.
type Handler func(http.ResponseWriter, *http.Request, httprouter.Params) error

// Adapt makes a Handler of a standard one.
func Adapt(h http.Handler) Handler {
	return func(w http.ResponseWriter, r *http.Request, _ httprouter.Params) error {
		h.ServeHTTP(w, r)
		return nil
	}
}

// A Route is one method on one path, in httprouter's syntax.
type Route struct {
	Method  string
	Path    string
	Handler Handler
	Quiet   bool // leave its requests out of the log
}

// Get returns a route for GET.
func Get(path string, h Handler) Route { return Route{Method: http.MethodGet, Path: path, Handler: h} }

// Post returns a route for POST.
func Post(path string, h Handler) Route {
	return Route{Method: http.MethodPost, Path: path, Handler: h}
}

// Put returns a route for PUT.
func Put(path string, h Handler) Route { return Route{Method: http.MethodPut, Path: path, Handler: h} }

// A Router serves routes. It answers unknown paths, wrong methods and OPTIONS,
// redirects misspelt paths, logs requests, turns a panic into INTERNAL_ERROR, and
// refuses a browser's write from another site.
type Router struct {
	log     *slog.Logger
	mux     *httprouter.Router
	origins *http.CrossOriginProtection
	routes  []Route
}

// NewRouter returns a router without routes. It fails only if one of the
// origins, the values of --http-trusted-origin, is not scheme://host[:port].
func NewRouter(log *slog.Logger, trustedOrigins []string) (*Router, error) {
	origins, err := protection(trustedOrigins)
	if err != nil {
		return nil, err
	}
	rt := &Router{log: log, mux: httprouter.New(), origins: origins}
	rt.mux.NotFound = rt.refusal(errNotFound)
	rt.mux.MethodNotAllowed = rt.refusal(errMethod)
	rt.mux.PanicHandler = rt.recovered
	return rt, nil
}

// CheckOrigins returns the error that [NewRouter] would.
func CheckOrigins(trustedOrigins []string) error {
	_, err := protection(trustedOrigins)
	return err
}

func protection(trustedOrigins []string) (*http.CrossOriginProtection, error) {
	origins := http.NewCrossOriginProtection()
	for _, origin := range trustedOrigins {
		if err := origins.AddTrustedOrigin(origin); err != nil {
			return nil, fmt.Errorf("--http-trusted-origin: %w", err)
		}
	}
	return origins, nil
}

// Add registers routes. It must not be called once the router serves.
func (rt *Router) Add(routes ...Route) {
	for _, route := range routes {
		handle := rt.guarded(route.Handler)
		if !route.Quiet {
			handle = rt.logged(handle)
		}
		rt.mux.Handle(route.Method, route.Path, handle)
	}
	rt.routes = append(rt.routes, routes...)
}

// Routes returns everything that was added.
func (rt *Router) Routes() []Route { return slices.Clone(rt.routes) }

func (rt *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) { rt.mux.ServeHTTP(w, r) }

// guarded puts the cross-origin check before h and the error reply after it.
func (rt *Router) guarded(h Handler) httprouter.Handle {
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) {
		if rt.origins.Check(r) != nil {
			writeError(w, ErrForbidden.Detailf("A page of another site (%q) may not change anything here unless --http-trusted-origin lists it.", r.Header.Get("Origin")))
			return
		}
		err := h(w, r, params)
		if err == nil {
			return
		}
		reply, expected := errors.AsType[*Error](err)
		if !expected {
			rt.log.Error("HTTP: request failed", "method", r.Method, "path", r.URL.Path, "err", err)
			reply = ErrInternal
		}
		writeError(w, reply)
	}
}

// searchText is the parameter of a message listing that may hold private data.
var searchText = regexp.MustCompile(`([?&]contains=)[^&]+`)

func (rt *Router) logged(handle httprouter.Handle) httprouter.Handle {
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) {
		if !rt.log.Enabled(r.Context(), slog.LevelInfo) {
			handle(w, r, params)
			return
		}
		start := time.Now()
		recorder := &statusRecorder{w, http.StatusOK}
		handle(recorder, r, params)
		uri := searchText.ReplaceAllString(r.URL.RequestURI(), "${1}xxxxx")
		rt.log.Info(fmt.Sprintf("%d %s %s (%s) %s", recorder.status, r.Method, uri, r.RemoteAddr, time.Since(start)))
	}
}

func (rt *Router) refusal(reply *Error) http.HandlerFunc {
	handle := rt.logged(func(w http.ResponseWriter, _ *http.Request, _ httprouter.Params) { writeError(w, reply) })
	return func(w http.ResponseWriter, r *http.Request) { handle(w, r, nil) }
}

func (rt *Router) recovered(w http.ResponseWriter, r *http.Request, cause any) {
	if cause == http.ErrAbortHandler {
		panic(cause) // net/http's way to drop a connection
	}
	rt.log.Error("HTTP: handler panicked", "method", r.Method, "path", r.URL.Path, "panic", cause, "stack", string(debug.Stack()))
	writeError(w, ErrInternal)
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (s *statusRecorder) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// Unwrap lets an http.ResponseController reach the connection.
func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }
