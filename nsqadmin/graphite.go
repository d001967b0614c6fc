package nsqadmin

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/httpapi"
)

// graphiteSettings are what a page needs to name and fetch graphs.
type graphiteSettings struct {
	URL           string `json:"url"`
	Prefix        string `json:"prefix"`
	CounterFormat string `json:"counterFormat"`
	GaugeFormat   string `json:"gaugeFormat"`
	Interval      int    `json:"interval"` // seconds
}

func (s *Server) proxiesGraphite() bool { return s.graphite != nil && s.opts.ProxyGraphite }

// graphiteOrigin returns the other site that pages load graphs from, or "".
func (s *Server) graphiteOrigin() string {
	if s.graphite == nil || s.opts.ProxyGraphite {
		return ""
	}
	return s.graphite.Scheme + "://" + s.graphite.Host
}

func (s *Server) statsdSeconds() int { return int(s.opts.StatsdInterval.Seconds()) }

func (s *Server) graphiteSettings() *graphiteSettings {
	if s.graphite == nil {
		return nil
	}
	base := s.basePath
	if !s.opts.ProxyGraphite {
		base = s.graphiteOrigin() + strings.TrimSuffix(s.graphite.EscapedPath(), "/")
	}
	return &graphiteSettings{base, s.opts.StatsdPrefix, s.opts.StatsdCounterFormat, s.opts.StatsdGaugeFormat, s.statsdSeconds()}
}

// renderURL keeps Graphite's credentials, which the client sends as Basic auth.
func (s *Server) renderURL(query string) string {
	u := s.graphite.JoinPath("render")
	u.RawQuery = query
	return u.String()
}

func (s *Server) graphiteRate(w http.ResponseWriter, r *http.Request, _ httprouter.Params) error {
	args, err := httpapi.ParseQuery(r)
	if err != nil {
		return err
	}
	if metric, _ := args.Get("metric"); metric != "rate" {
		return httpapi.BadRequest("INVALID_ARG_METRIC")
	}
	target, ok := args.Get("target")
	if !ok {
		return httpapi.BadRequest("INVALID_ARG_TARGET")
	}
	if s.graphite == nil {
		return httpapi.ErrInternal.Detailf("nsqadmin has no --graphite-url.")
	}

	seconds := s.statsdSeconds()
	query := url.Values{"format": {"json"}, "target": {target}, "from": {fmt.Sprintf("-%dsec", 2*seconds)}, "until": {fmt.Sprintf("-%dsec", seconds)}}
	var series []struct {
		Datapoints [][2]*float64 // value and time
	}
	if err := s.outside.GetJSON(r.Context(), s.renderURL(query.Encode()), &series); err != nil {
		return fmt.Errorf("asking Graphite: %w", err)
	}
	rate := "N/A"
	if len(series) > 0 && len(series[0].Datapoints) > 0 {
		if value := series[0].Datapoints[0][0]; value != nil && *value >= 0 {
			rate = strconv.FormatFloat(*value/float64(seconds), 'f', 2, 64)
		}
	}
	return httpapi.JSON(w, map[string]string{"rate": rate})
}

// proxyGraphite passes on the query alone: the browser's cookies and credentials are ours.
func (s *Server) proxyGraphite(w http.ResponseWriter, r *http.Request, _ httprouter.Params) error {
	body, err := s.outside.Do(r.Context(), httpapi.Request{URL: s.renderURL(r.URL.RawQuery), Header: http.Header{"Accept": {"*/*"}}})
	if err != nil {
		return wireError(fmt.Errorf("asking Graphite: %w", err))
	}
	kind := http.DetectContentType(body)
	switch r.URL.Query().Get("format") {
	case "json":
		kind = "application/json"
	case "svg":
		kind = "image/svg+xml"
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src 'self'")
	w.Write(body)
	return nil
}
