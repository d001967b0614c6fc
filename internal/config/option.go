// Package config fills a daemon's options from its command line and its TOML
// file: a flag beats the file, and the file beats the default.
//
// An option is declared once, as a field of a struct or of one that it embeds.
// Its default is the value that the field has before [Load].
//
//	type Options struct {
//		Timeout  time.Duration `flag:"msg-timeout" help:"time that a consumer has to answer"`
//		Lookupds []string      `flag:"lookupd-tcp-address" cfg:"nsqlookupd_tcp_addresses" help:"..."`
//		Export   bool          `flag:"export" cfg:"-" help:"..."`      // has no key
//		WorkerID bool          `flag:"worker-id" option:"deprecated"` // accepted with a warning
//		Policies []Policy      `cfg:"policy"`                         // [[policy]]: has no flag
//	}
//
// The key is the flag's name with _ for -, unless cfg gives one. A field with
// neither tag is left alone. --config, --check-config and --version are built in.
//
// An option with a flag is a string, a bool, a signed integer, a float64, a
// time.Duration, a type with UnmarshalText (and String, to be shown), or a slice
// of one of those, whose flag may be repeated. A []float64 flag is also split
// at commas. A text type with an IsBoolFlag method may stand alone as a flag,
// meaning "true", and takes TOML booleans and integers as "true" or "false".
//
// An option without a flag is decoded by its toml tags, as in [DecodeFile].
package config

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/BurntSushi/toml"
)

// An Option describes one setting.
type Option struct {
	Flag       string // without dashes; empty if only the file can set it
	Key        string // empty if only a flag can set it
	Help       string
	Deprecated bool // accepted, without effect

	field reflect.Value
}

// Options lists the settings of opts, a pointer to a struct, in the order of
// their declaration. The built-in flags are not among them.
func Options(opts any) []Option {
	var options []Option
	v := reflect.ValueOf(opts).Elem()
	for _, f := range reflect.VisibleFields(v.Type()) {
		o := Option{
			Flag:       f.Tag.Get("flag"),
			Help:       f.Tag.Get("help"),
			Deprecated: f.Tag.Get("option") == "deprecated",
			field:      v.FieldByIndex(f.Index),
		}
		o.Key = cmp.Or(f.Tag.Get("cfg"), strings.ReplaceAll(o.Flag, "-", "_"))
		if o.Key == "" {
			continue
		}
		if o.Key == "-" {
			o.Key = ""
		}
		if o.Deprecated {
			o.Help = "deprecated; has no effect"
		}
		options = append(options, o)
	}
	return options
}

// Text returns the option's present value as one would give it to its flag,
// with commas between the items of a list.
func (o Option) Text() string {
	if !isList(o.field.Type()) {
		return text(o.field)
	}
	var items []string
	for _, item := range o.field.Seq2() {
		items = append(items, text(item))
	}
	return strings.Join(items, ",")
}

// Lookup returns the value of the option with that TOML key, ready for
// /config/<key>: any kind of string is a string, a list is never nil, and the
// password of a URL is hidden.
func Lookup(opts any, key string) (value any, ok bool) {
	for _, o := range Options(opts) {
		if o.Key == key && key != "" && !o.Deprecated {
			return export(o.field, plainValue), true
		}
	}
	return nil, false
}

// Print writes the values of opts as a config file. Passwords in URLs are hidden.
func Print(w io.Writer, opts any) error {
	var values, tables strings.Builder
	for _, o := range Options(opts) {
		var err error
		switch {
		case o.Key == "" || o.Deprecated:
		case o.Flag != "":
			err = toml.NewEncoder(&values).Encode(map[string]any{o.Key: export(o.field, tomlValue)})
		case !o.field.IsZero():
			tables.WriteString("\n")
			err = toml.NewEncoder(&tables).Encode(map[string]any{o.Key: o.field.Interface()})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", o.Key, err)
		}
	}
	_, err := io.WriteString(w, values.String()+tables.String())
	return err
}

// export converts a value, or each item of a list.
func export(v reflect.Value, convert func(reflect.Value) any) any {
	if !isList(v.Type()) {
		return convert(v)
	}
	items := make([]any, v.Len())
	for i := range items {
		items[i] = convert(v.Index(i))
	}
	return items
}

func plainValue(v reflect.Value) any {
	if v.Kind() == reflect.String {
		return text(v)
	}
	return v.Interface()
}

func tomlValue(v reflect.Value) any {
	if isText(v.Type()) || v.Type() == durationType {
		return text(v)
	}
	return plainValue(v)
}
