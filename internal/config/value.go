package config

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"nsq/internal/logging"
)

var durationType = reflect.TypeFor[time.Duration]()

func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func isList(t reflect.Type) bool { return t.Kind() == reflect.Slice && !isText(t) }

func isBool(t reflect.Type) bool {
	return t.Kind() == reflect.Bool || reflect.PointerTo(t).Implements(reflect.TypeFor[interface{ IsBoolFlag() bool }]())
}

// kindName names a type for the usage text.
func kindName(t reflect.Type) string {
	switch {
	case isList(t):
		return kindName(t.Elem())
	case t == durationType:
		return "duration"
	case isText(t) || t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case t.Kind() == reflect.Float64:
		return "number"
	default:
		return "integer"
	}
}

// wrongType says what a value of type t looks like.
func wrongType(t reflect.Type) error {
	switch kind := kindName(t); kind {
	case "duration":
		return errors.New(`want a duration with a unit, such as "250ms" or "1h30m"`)
	case "boolean":
		return errors.New("want true or false")
	case "integer":
		return fmt.Errorf("want an integer of at most %d bits", t.Bits())
	default:
		return errors.New("want a " + kind)
	}
}

// text formats a single value, hiding the password if it is an address.
func text(v reflect.Value) string {
	s := fmt.Sprint(v.Interface())
	if stringer, ok := v.Addr().Interface().(fmt.Stringer); ok {
		s = stringer.String()
	}
	return logging.HidePasswords(s)
}

// parse reads a single value of type t. Integers are in the given base, where
// 0 allows Go's prefixes.
func parse(t reflect.Type, s string, base int) (reflect.Value, error) {
	v := reflect.New(t).Elem()
	var (
		parsed any
		err    error
	)
	switch {
	case isText(t):
		return v, v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(s))
	case t == durationType:
		parsed, err = time.ParseDuration(s)
	case t.Kind() == reflect.String:
		parsed = s
	case t.Kind() == reflect.Bool:
		parsed, err = strconv.ParseBool(s)
	case t.Kind() == reflect.Float64:
		parsed, err = strconv.ParseFloat(strings.TrimSpace(s), 64)
	case v.CanInt():
		parsed, err = strconv.ParseInt(s, base, t.Bits())
	default:
		panic("config: an option cannot be of type " + t.String())
	}
	if err != nil {
		return v, wrongType(t)
	}
	v.Set(reflect.ValueOf(parsed).Convert(t))
	return v, nil
}

// fromTOML converts a value as the TOML decoder gives it to exactly type t.
func fromTOML(t reflect.Type, raw any) (reflect.Value, error) {
	if isList(t) {
		return listFromTOML(t, raw)
	}
	switch raw := raw.(type) {
	case string:
		return parse(t, raw, 10)
	case bool:
		if isBool(t) {
			return parse(t, strconv.FormatBool(raw), 10)
		}
	case float64:
		if kindName(t) == "number" {
			return reflect.ValueOf(raw).Convert(t), nil
		}
	case int64:
		switch {
		case isBool(t):
			return parse(t, strconv.FormatBool(raw != 0), 10)
		case t == durationType:
			if limit := math.MaxInt64 / int64(time.Millisecond); raw > limit || raw < -limit {
				return reflect.Value{}, errors.New("too many milliseconds")
			}
			return reflect.ValueOf(time.Duration(raw) * time.Millisecond), nil
		case kindName(t) != "string":
			return parse(t, strconv.FormatInt(raw, 10), 10)
		}
	}
	return reflect.Value{}, wrongType(t)
}

// listFromTOML takes an array, or one string with commas between the items.
func listFromTOML(t reflect.Type, raw any) (reflect.Value, error) {
	list := reflect.Zero(t)
	var items []any
	switch raw := raw.(type) {
	case []any:
		items = raw
	case string:
		if raw == "" {
			break
		}
		for item := range strings.SplitSeq(raw, ",") {
			items = append(items, item)
		}
	default:
		return list, fmt.Errorf("want an array of %ss", kindName(t))
	}
	for i, item := range items {
		v, err := fromTOML(t.Elem(), item)
		if err != nil {
			return list, fmt.Errorf("item %d: %w", i+1, err)
		}
		list = reflect.Append(list, v)
	}
	return list, nil
}
