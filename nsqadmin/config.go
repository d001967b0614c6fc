package nsqadmin

import (
	"cmp"
	"net/http"
	"net/netip"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/config"
	"nsq/internal/httpapi"
	"nsq/internal/resolve"
)

func (s *Server) fromConfigPeers(h httpapi.Handler) httpapi.Handler {
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
		peer, _ := netip.ParseAddrPort(r.RemoteAddr) // no network contains the zero address
		if s.configPeers.IsValid() && !s.configPeers.Contains(peer.Addr().Unmap().WithZone("")) {
			return httpapi.ErrForbidden
		}
		return h(w, r, params)
	}
}

func (s *Server) options() httpapi.Settings {
	return httpapi.Settings{
		Lookup: s.lookupOption,
		Setters: map[string]httpapi.Setter{
			"log_level":                 httpapi.LevelSetter(s.log.SetLevel),
			"nsqlookupd_http_addresses": httpapi.ListSetter(s.setLookupds),
		},
	}
}

func (s *Server) lookupOption(key string) (any, bool) {
	opts := s.opts
	opts.LogLevel, opts.LookupdHTTPAddresses = s.log.Level(), s.configuredLookupds()
	opts.BasePath = cmp.Or(s.basePath, "/")
	return config.Lookup(&opts, key)
}

func (s *Server) setLookupds(addresses []string) error {
	for _, address := range addresses {
		if err := resolve.Check(address); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lookupds = addresses
	return nil
}

func (s *Server) putOption(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
	value, err := readBody(r)
	if err != nil {
		return httpapi.ErrValueSize
	}
	return s.options().Put(w, r, params, value)
}
