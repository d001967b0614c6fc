package httpserver

import (
	"bytes"
	"encoding/json"
	"net/http"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/httpapi"
	"nsq/internal/logging"
)

// drainKey is served under /config although it is no option.
const drainKey = "drain"

func (s *server) getOption(w http.ResponseWriter, _ *http.Request, params httprouter.Params) error {
	key := params.ByName("key")
	if key == drainKey {
		return httpapi.JSON(w, s.Broker.Draining())
	}
	value, ok := s.Settings.Lookup(key)
	text, isText := value.(string)
	switch {
	case !ok:
		return errInvalidOption
	case !isText:
		return httpapi.JSON(w, value)
	case text == "":
		return httpapi.Empty(w)
	}
	return httpapi.Text(w, text)
}

func (s *server) putOption(w http.ResponseWriter, r *http.Request, params httprouter.Params) error {
	value, err := s.receive(r, s.MaxMsgSize)
	if err == errTooLong {
		return errValueSize.Detailf("The value has %s bytes, and --max-msg-size is %d.", excess(r.ContentLength, s.MaxMsgSize), s.MaxMsgSize)
	} else if err != nil {
		return err
	}
	defer value.release()
	if len(value.B) == 0 {
		return errValueSize
	}
	if err := s.setOption(params.ByName("key"), value.B); err != nil {
		return err
	}
	return s.getOption(w, r, params)
}

func (s *server) setOption(key string, value []byte) error {
	switch key {
	case "log_level":
		var level logging.Level
		if level.UnmarshalText(value) != nil {
			return errInvalidValue
		}
		s.Settings.SetLogLevel(level)
	case "nsqlookupd_tcp_addresses":
		var addresses []string
		if json.Unmarshal(value, &addresses) != nil {
			return errInvalidValue
		}
		if err := s.Settings.SetLookupds(addresses); err != nil {
			return errInvalidValue.Detailf("The list is unchanged: %v.", err)
		}
	case drainKey:
		word := string(bytes.TrimSpace(value))
		if word != "true" && word != "false" {
			return errInvalidValue.Detailf("The body is %.32q, but must be true or false.", word)
		}
		s.Settings.SetDraining(word == "true")
	default:
		return errInvalidOption
	}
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
