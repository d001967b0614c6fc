package config

import (
	"flag"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
)

// A UsageError is a command line that cannot be understood. It wraps
// [flag.ErrHelp] if the command line only asks for help.
type UsageError struct{ error }

func (e UsageError) Unwrap() error { return e.error }

// flagValue holds what the command line says about one option, in exactly the
// option's type, and until then its default.
type flagValue struct {
	value reflect.Value
	set   bool
	err   error // of a number in a list
}

func (f *flagValue) Get() any         { return f.value.Interface() }
func (f *flagValue) String() string   { return "" } // Usage shows the defaults
func (f *flagValue) IsBoolFlag() bool { return isBool(f.value.Type()) }

func (f *flagValue) Set(s string) (err error) {
	t := f.value.Type()
	first := !f.set
	f.set = true
	if !isList(t) {
		v, err := parse(t, s, 0)
		f.value = v
		return err
	}
	if first {
		f.value = reflect.Zero(t)
	}
	if t.Elem().Kind() != reflect.Float64 {
		return f.add(s)
	}
	for item := range strings.SplitSeq(s, ",") {
		if err := f.add(item); err != nil {
			// As in NSQ 1.3, this is a failed start and not a usage error.
			f.err = fmt.Errorf("%q - %w", item, err)
		}
	}
	return nil
}

func (f *flagValue) add(s string) error {
	item, err := parse(f.value.Type().Elem(), s, 0)
	f.value = reflect.Append(f.value, item)
	return err
}

// parseFlags reads args into a flag set, leaving the options as they are.
func parseFlags(options []Option, args []string) (*flag.FlagSet, error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	values := make(map[string]*flagValue)
	for _, o := range options {
		if o.Flag != "" {
			values[o.Flag] = &flagValue{value: reflect.ValueOf(o.field.Interface())}
			flags.Var(values[o.Flag], o.Flag, o.Help)
		}
	}
	if err := flags.Parse(args); err != nil {
		return nil, UsageError{err}
	}
	if flags.NArg() > 0 {
		return nil, UsageError{fmt.Errorf("unexpected argument %q (a boolean flag takes its value after =, as in --name=false)", flags.Arg(0))}
	}
	for name, v := range values {
		if v.err != nil {
			return nil, fmt.Errorf("failed parsing --%s %w", name, v.err)
		}
	}
	return flags, nil
}

// Flags lists every flag that [Load] accepts for opts, built-in ones too, by name.
func Flags(opts any) []Option {
	options := append(Options(new(Builtin)), Options(opts)...)
	options = slices.DeleteFunc(options, func(o Option) bool { return o.Flag == "" })
	slices.SortFunc(options, func(a, b Option) int { return strings.Compare(a.Flag, b.Flag) })
	return options
}

// Usage writes the help text of a program whose options have these defaults.
func Usage(w io.Writer, program string, defaults any) {
	fmt.Fprintf(w, "Usage: %s [flags]\n\n", program)
	for _, o := range Flags(defaults) {
		name, help, t := "--"+o.Flag, o.Help, o.field.Type()
		if !isBool(t) {
			name += " " + kindName(t)
		}
		if isList(t) {
			help += " (may be repeated)"
		}
		if !o.field.IsZero() {
			help += fmt.Sprintf(" (default %q)", o.Text())
		}
		fmt.Fprintf(w, "  %s\n        %s\n", name, help)
	}
}
