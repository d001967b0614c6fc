package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/big"
	"strconv"
)

// A verdict is what a filter makes of a body.
type verdict int

const (
	pass         verdict = iota
	mismatch             // finish it
	notObject            // log and finish it
	missingField         // fail it
)

// A filter selects and trims JSON objects. Empty fields ask for nothing.
type filter struct {
	field, value string
	keep         []string
}

// newFilter returns nil if bodies are to pass unread.
func newFilter(field, value string, keep []string) (*filter, error) {
	switch {
	case field == "" && value != "":
		return nil, errors.New("--require-json-value needs --require-json-field")
	case field == "" && len(keep) == 0:
		return nil, nil
	}
	return &filter{field, value, keep}, nil
}

// apply returns the body to publish, if the verdict is pass.
func (f *filter) apply(body []byte) ([]byte, verdict) {
	var object map[string]json.RawMessage
	if json.Unmarshal(body, &object) != nil || object == nil {
		return nil, notObject
	}
	if f.field != "" {
		switch found, ok := object[f.field]; {
		case !ok && f.value != "":
			return nil, missingField
		case !ok, f.value != "" && !equal(found, f.value):
			return nil, mismatch
		}
	}
	if len(f.keep) == 0 {
		return body, pass
	}

	kept := make(map[string]any, len(f.keep))
	for _, key := range f.keep {
		if found, ok := object[key]; ok {
			kept[key] = sortable(found)
		}
	}
	trimmed, err := json.Marshal(kept)
	if err != nil {
		return nil, notObject
	}
	return trimmed, pass
}

// sortable returns a valid JSON value in a form that marshals with sorted keys
// at every depth, and with the digits that its numbers had.
func sortable(raw json.RawMessage) any {
	if raw[0] != '{' && raw[0] != '[' {
		return raw
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return raw
	}
	return value
}

// equal compares a valid JSON value with a flag's text: a string as text, and
// a number numerically.
func equal(raw json.RawMessage, want string) bool {
	if raw[0] == '"' {
		var text string
		return json.Unmarshal(raw, &text) == nil && text == want
	}
	a, errA := strconv.ParseFloat(string(raw), 64)
	b, errB := strconv.ParseFloat(want, 64)
	if errA != nil || errB != nil || a != b {
		return false
	}
	// Different integers above 2^53 can be the same float.
	x, xWhole := new(big.Int).SetString(string(raw), 10)
	y, yWhole := new(big.Int).SetString(want, 10)
	return !xWhole || !yWhole || x.Cmp(y) == 0
}
