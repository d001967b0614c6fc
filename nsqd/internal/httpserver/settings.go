package httpserver

import (
	"bytes"
	"net/http"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/httpapi"
)

// drainKey is served under /config although it is no option.
const drainKey = "drain"

func (s *server) options() httpapi.Settings {
	return httpapi.Settings{
		Lookup: func(key string) (any, bool) {
			if key == drainKey {
				return s.Broker.Draining(), true
			}
			return s.Settings.Lookup(key)
		},
		Setters: map[string]httpapi.Setter{
			"log_level":                httpapi.LevelSetter(s.Settings.SetLogLevel),
			"nsqlookupd_tcp_addresses": httpapi.ListSetter(s.Settings.SetLookupds),
			drainKey:                   s.setDraining,
		},
	}
}

func (s *server) putOption(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
	value, err := s.receive(r, s.MaxMsgSize)
	if err == errTooLong {
		return httpapi.ErrValueSize.Detailf("The value has %s bytes, and --max-msg-size is %d.", excess(r.ContentLength, s.MaxMsgSize), s.MaxMsgSize)
	} else if err != nil {
		return err
	}
	defer value.release()
	return s.options().Put(w, r, params, value.B)
}

func (s *server) setDraining(value []byte) error {
	word := string(bytes.TrimSpace(value))
	if word != "true" && word != "false" {
		return httpapi.ErrInvalidValue.Detailf("The body is %.32q, but must be true or false.", word)
	}
	s.Settings.SetDraining(word == "true")
	return nil
}

// setBlockRate turns the block profile on or off, and the mutex profile with it.
func setBlockRate(w http.ResponseWriter, r *http.Request, _ httprouter.Params) error {
	r.Body = http.MaxBytesReader(w, r.Body, 4<<10)
	rate, err := strconv.Atoi(r.FormValue("rate"))
	if err != nil {
		return httpapi.Plain(w, http.StatusBadRequest, "invalid block rate : "+err.Error())
	}
	runtime.SetBlockProfileRate(rate)
	runtime.SetMutexProfileFraction(min(max(rate, 0), 1))
	return nil
}

func freeMemory(http.ResponseWriter, *http.Request, httprouter.Params) error {
	debug.FreeOSMemory()
	return nil
}
