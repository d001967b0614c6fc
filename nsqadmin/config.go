package nsqadmin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/config"
	"nsq/internal/httpapi"
	"nsq/internal/logging"
	"nsq/internal/resolve"
)

var (
	errInvalidOption = httpapi.BadRequest("INVALID_OPTION")
	errInvalidValue  = httpapi.BadRequest("INVALID_VALUE")
)

func (s *Server) fromConfigPeers(h httpapi.Handler) httpapi.Handler {
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
		peer, _ := netip.ParseAddrPort(r.RemoteAddr) // no network contains the zero address
		if s.configPeers.IsValid() && !s.configPeers.Contains(peer.Addr().Unmap().WithZone("")) {
			return errForbidden
		}
		return h(w, r, params)
	}
}

func (s *Server) showOption(w http.ResponseWriter, _ *http.Request, params httprouter.Params) error {
	opts := s.opts
	opts.LogLevel, opts.LookupdHTTPAddresses = s.log.Level(), s.configuredLookupds()
	opts.BasePath = cmp.Or(s.basePath, "/")
	value, ok := config.Lookup(&opts, params.ByName("key"))
	if !ok {
		return errInvalidOption
	}
	switch text, isText := value.(string); {
	case !isText:
		return httpapi.JSON(w, value)
	case text == "":
		return httpapi.Empty(w)
	default:
		return httpapi.Text(w, text)
	}
}

func (s *Server) setOption(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
	body, err := readBody(r)
	if err != nil || len(body) == 0 {
		return httpapi.NewError(http.StatusRequestEntityTooLarge, "INVALID_VALUE")
	}
	switch params.ByName("key") {
	case "log_level":
		var level logging.Level
		if level.UnmarshalText(body) != nil {
			return errInvalidValue
		}
		s.log.SetLevel(level)
	case "nsqlookupd_http_addresses":
		var lookupds []string
		if json.Unmarshal(body, &lookupds) != nil || slices.ContainsFunc(lookupds, func(a string) bool { return resolve.Check(a) != nil }) {
			return errInvalidValue
		}
		s.mu.Lock()
		s.lookupds = lookupds
		s.mu.Unlock()
	default:
		return errInvalidOption
	}
	return s.showOption(w, r, params)
}
