package httpapi

import (
	"encoding/json"
	"net/http"

	"github.com/julienschmidt/httprouter"

	"nsq/internal/logging"
)

// Errors of /config.
var (
	ErrInvalidValue = BadRequest("INVALID_VALUE")
	ErrValueSize    = NewError(http.StatusRequestEntityTooLarge, "INVALID_VALUE")

	errInvalidOption = BadRequest("INVALID_OPTION")
)

// Settings serve a daemon's options at /config/:key.
type Settings struct {
	// Lookup returns the value in force of the option that has this TOML key.
	Lookup func(key string) (value any, ok bool)
	// Setters has the keys that may be changed.
	Setters map[string]Setter
}

// A Setter applies the body of a PUT, or returns its refusal.
type Setter func(value []byte) error

// Get is the Handler for GET. A string is sent bare, and all else as JSON.
func (s Settings) Get(w http.ResponseWriter, _ *http.Request, params httprouter.Params) error {
	value, ok := s.Lookup(params.ByName("key"))
	switch text, isText := value.(string); {
	case !ok:
		return errInvalidOption
	case !isText:
		return JSON(w, value)
	case text == "":
		return Empty(w)
	default:
		return Text(w, text)
	}
}

// Put ends the Handler for PUT, which has read the value within its own limit.
func (s Settings) Put(w http.ResponseWriter, r *http.Request, params httprouter.Params, value []byte) error {
	set := s.Setters[params.ByName("key")]
	if len(value) == 0 {
		return ErrValueSize
	} else if set == nil {
		return errInvalidOption
	}
	if err := set(value); err != nil {
		return err
	}
	return s.Get(w, r, params)
}

// LevelSetter takes the name of a log level.
func LevelSetter(set func(logging.Level)) Setter {
	return func(value []byte) error {
		var level logging.Level
		if level.UnmarshalText(value) != nil {
			return ErrInvalidValue
		}
		set(level)
		return nil
	}
}

// ListSetter takes a JSON array of strings, which set may refuse as a whole.
func ListSetter(set func([]string) error) Setter {
	return func(value []byte) error {
		var list []string
		if json.Unmarshal(value, &list) != nil {
			return ErrInvalidValue
		}
		if err := set(list); err != nil {
			return ErrInvalidValue.Detailf("The list is unchanged: %v.", err)
		}
		return nil
	}
}
