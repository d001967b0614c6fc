package nsqd

import (
	"errors"

	"nsq/internal/config"
	"nsq/internal/logging"
	"nsq/nsqd/internal/policy"
)

// Reload reads the certificates and the auth file again, and replaces the
// policies with those that reread returns. Each of the three is judged alone: a
// bad one stays as it was, and the reason is in the log and in the error.
func (n *Node) Reload(reread func() ([]Policy, error)) error {
	var errs []error
	reload := func(what string, load func() error) {
		if err := load(); err != nil {
			n.log.Error("RELOAD: refused; what was in force stays", "what", what, "err", err)
			errs = append(errs, err)
		} else {
			n.log.Info("RELOAD: loaded " + what)
		}
	}
	if n.certs != nil {
		reload("certificates", n.certs.Reload)
	}
	if n.opts.AuthFile != "" {
		reload("the auth file", n.auth.Reload)
	}
	reload("policies", func() error {
		policies, err := reread()
		if err != nil {
			return err
		}
		return n.setPolicies(policies)
	})
	return errors.Join(errs...)
}

func (n *Node) setPolicies(policies []Policy) error {
	rules, err := policy.Compile(policies)
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.opts.Policies = policies
	n.broker.SetRules(rules)
	return nil
}

// settings is the node as /config sees it.
type settings struct{ node *Node }

func (s settings) Lookup(key string) (any, bool) {
	s.node.mu.Lock()
	inForce := s.node.opts
	s.node.mu.Unlock()
	inForce.LogLevel = s.node.log.Level()
	inForce.LookupdAddresses = s.node.announcer.Addresses()
	return config.Lookup(&inForce, key)
}

func (s settings) SetLogLevel(level logging.Level) { s.node.log.SetLevel(level) }
func (s settings) SetDraining(on bool)             { s.node.setDraining(on) }

func (s settings) SetLookupds(addresses []string) error {
	return s.node.announcer.SetAddresses(addresses)
}
