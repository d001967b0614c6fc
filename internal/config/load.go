package config

import (
	"flag"
	"fmt"
	"reflect"
	"slices"

	"github.com/BurntSushi/toml"
	options "github.com/mreiferson/go-options"

	"nsq/internal/logging"
)

// Builtin holds the flags that every daemon has.
type Builtin struct {
	Path    string `flag:"config" cfg:"-" help:"TOML file to read options from; a flag beats the file"`
	Check   bool   `flag:"check-config" cfg:"-" help:"check the flags and the file, print the values in force and exit"`
	Version bool   `flag:"version" cfg:"-" help:"print the version and exit"`
}

// A Source says where an option's value came from.
type Source int

// The sources, from the weakest.
const (
	FromDefault Source = iota
	FromFile
	FromFlag
)

// A Config is what [Load] learnt besides the options' values.
type Config struct {
	Builtin
	Warnings []string // for the log

	args    []string
	sources map[string]Source
}

// Load fills opts, a pointer to a struct that holds the defaults, from args
// (without the program's name) and from the file that --config names. A bad
// command line is a [UsageError]. With --version the file is not read.
func Load(opts any, args []string) (*Config, error) {
	c := &Config{args: args, sources: make(map[string]Source)}
	declared := Options(opts)
	flags, err := parseFlags(slices.Concat(Options(&c.Builtin), declared), args)
	if err != nil {
		return nil, err
	}
	resolve(&c.Builtin, flags, nil)

	var file map[string]any
	if c.Path != "" && !c.Version {
		if file, err = c.readFile(declared); err != nil {
			return nil, err
		}
	}
	resolve(opts, flags, file)

	flags.Visit(func(f *flag.Flag) { c.sources[f.Name] = FromFlag })
	for _, o := range declared {
		if o.Deprecated && c.sources[o.Flag] == FromFlag {
			c.warn("--%s is deprecated and has no effect", o.Flag)
		}
	}
	return c, nil
}

// resolve applies the precedence. go-options ignores unknown keys and coerces
// carelessly, so every value that reaches it already has its field's type.
func resolve(opts any, flags *flag.FlagSet, file map[string]any) {
	options.Resolve(opts, flags, file)
}

// Reload fills a fresh set of defaults from the same command line and from the
// file as it is now.
func (c *Config) Reload(defaults any) (*Config, error) { return Load(defaults, c.args) }

// Source reports what set the option that has this flag.
func (c *Config) Source(flag string) Source { return c.sources[flag] }

func (c *Config) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

// readFile returns the file's values by key, each in its option's type. It sets
// the options that have no flag itself, as go-options passes those by.
func (c *Config) readFile(declared []Option) (map[string]any, error) {
	failed := func(err error) error { return fmt.Errorf("failed to load config file %s - %w", c.Path, err) }
	var raw map[string]toml.Primitive
	meta, err := toml.DecodeFile(c.Path, &raw)
	if err != nil {
		return nil, failed(err)
	}
	keys := make(keySet)
	for _, o := range declared {
		if o.Key != "" {
			keys[o.Key] = o.field.Type()
		}
	}
	if err := keys.check(meta.Keys()); err != nil {
		return nil, failed(suggestKeyOfFlag(err, declared))
	}

	values := make(map[string]any)
	for _, o := range declared {
		primitive, ok := raw[o.Key]
		switch {
		case !ok:
		case o.Deprecated:
			c.warn("%s in %s is deprecated and has no effect", o.Key, c.Path)
		case o.Flag == "":
			o.field.SetZero()
			if err := meta.PrimitiveDecode(primitive, o.field.Addr().Interface()); err != nil {
				return nil, failed(err)
			}
		default:
			var written any
			if err := meta.PrimitiveDecode(primitive, &written); err != nil {
				return nil, failed(err)
			}
			v, err := c.convert(o, written)
			if err != nil {
				return nil, err
			}
			values[o.Key] = v.Interface()
			c.sources[o.Flag] = FromFile
		}
	}
	return values, nil
}

func (c *Config) convert(o Option, written any) (reflect.Value, error) {
	v, err := fromTOML(o.field.Type(), written)
	if err != nil {
		return v, fmt.Errorf("failed parsing %s %s - %w (in %s)", o.Key, logging.HidePasswords(fmt.Sprint(written)), err, c.Path)
	}
	if ms, bare := written.(int64); bare && ms != 0 && v.Type() == durationType {
		c.warn("%s = %d in %s has no unit and is taken as milliseconds: %v", o.Key, ms, c.Path, v)
	}
	return v, nil
}
