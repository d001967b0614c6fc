package tool

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nsqio/go-nsq"

	"nsq/internal/version"
)

// ClientOptions defines a repeatable flag that sets go-nsq's options in config.
func (c *Command) ClientOptions(name, usage string, config *nsq.Config) {
	c.Func(name, usage+", as `key,value` (repeatable)", func(option string) error {
		return setOption(config, option)
	})
	c.validators = append(c.validators, func() error {
		config.UserAgent = fmt.Sprintf("%s/%s go-nsq/%s", c.Name(), version.Number, nsq.VERSION)
		if config.TlsConfig != nil {
			config.TlsConfig.MaxVersion = 0 // go-nsq stops at TLS 1.2
		}
		if err := config.Validate(); err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		return nil
	})
}

// setOption applies "key,value" or "key". It covers what go-nsq leaves
// unchecked: that panics on some bad values and wraps numbers that overflow.
func setOption(config *nsq.Config, option string) (err error) {
	key, value, hasValue := strings.Cut(option, ",")
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%s cannot take that value", key)
		}
	}()
	switch strings.ReplaceAll(key, "-", "_") {
	case "":
		return errors.New("the key is missing")
	case "max_attempts", "sample_rate":
		if _, err := strconv.ParseUint(value, 10, 16); err != nil {
			return fmt.Errorf("%s must be a whole number in its range", key)
		}
	case "client_id", "hostname", "auth_secret":
		if !hasValue {
			return fmt.Errorf("%s needs a value, after a comma", key)
		}
	}
	return (&nsq.ConfigFlag{Config: config}).Set(option)
}
