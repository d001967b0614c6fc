// Package policy owns the written form of a topic's or channel's policy, which
// is the same as JSON over HTTP and as a [[policy]] table of the config file.
package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"nsq/nsqd/internal/broker"
)

// The values of overflow.
const (
	refuse     = "refuse"
	dropOldest = "drop_oldest"
)

// A Target is the kind of thing that a policy is for.
type Target int

// The targets.
const (
	ForTopic Target = iota
	ForChannel
)

// Limits is a policy as users write it. A zero field is a limit that is off.
type Limits struct {
	MaxAttempts int64  `json:"max_attempts,omitempty" toml:"max_attempts,omitzero"`
	TTL         string `json:"ttl,omitempty" toml:"ttl,omitempty"`
	MaxDepth    int64  `json:"max_depth,omitempty" toml:"max_depth,omitzero"`
	Overflow    string `json:"overflow,omitempty" toml:"overflow,omitempty"`
}

// compile returns the policy that l describes, or an error that names the key.
func (l Limits) compile(target Target) (broker.Policy, error) {
	ttl, err := time.ParseDuration(l.TTL)
	switch {
	case l.MaxAttempts != 0 && target == ForTopic:
		err = errors.New("max_attempts is for channels, not for topics")
	case l.MaxAttempts < 0 || l.MaxAttempts > math.MaxUint16:
		err = fmt.Errorf("max_attempts is %d, but must be 0 to %d", l.MaxAttempts, math.MaxUint16)
	case l.TTL != "" && (err != nil || ttl < 0):
		err = fmt.Errorf(`ttl is %q, but must be a duration such as "90s" or "24h"`, l.TTL)
	case l.MaxDepth < 0:
		err = fmt.Errorf("max_depth is %d, but must not be negative", l.MaxDepth)
	case l.Overflow != "" && l.Overflow != refuse && l.Overflow != dropOldest:
		err = fmt.Errorf("overflow is %q, but must be %q or %q", l.Overflow, refuse, dropOldest)
	case l.Overflow == dropOldest && l.MaxDepth == 0:
		err = errors.New("overflow has no effect without max_depth")
	default:
		return broker.Policy{MaxAttempts: int(l.MaxAttempts), TTL: ttl, MaxDepth: l.MaxDepth, DropOldest: l.Overflow == dropOldest}, nil
	}
	return broker.Policy{}, err
}

// A Report is the policy in force and where it comes from.
type Report struct {
	Limits
	Source broker.PolicySource `json:"source"`
}

// NewReport returns the written form of p.
func NewReport(p broker.Policy, source broker.PolicySource) Report {
	l := Limits{MaxAttempts: int64(p.MaxAttempts), MaxDepth: p.MaxDepth}
	if p.TTL > 0 {
		l.TTL = p.TTL.String()
	}
	if p.DropOldest {
		l.Overflow = dropOldest
	} else if p.MaxDepth > 0 {
		l.Overflow = refuse
	}
	return Report{l, source}
}

// ParseJSON reads one JSON object. It ignores the key source, so that a
// [Report] can be edited and sent back.
func ParseJSON(data []byte, target Target) (broker.Policy, error) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if !json.Valid(data) || data[0] != '{' {
		return broker.Policy{}, errors.New(`it must be one JSON object, such as {"max_depth":1000}`)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var written Report
	err := decoder.Decode(&written)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := strings.TrimPrefix(wrong.Field, "Limits.")
		return broker.Policy{}, fmt.Errorf("%s must be of type %s, not %s", key, wrong.Type.Kind(), wrong.Value)
	}
	if err != nil {
		return broker.Policy{}, fmt.Errorf("%s (the keys are max_attempts, ttl, max_depth and overflow)", strings.TrimPrefix(err.Error(), "json: "))
	}
	return written.compile(target)
}

// A Table is one [[policy]] table. Its patterns are unanchored regular
// expressions. With a Channel it is for channels, and without one for topics.
type Table struct {
	Topic   string  `toml:"topic" json:"topic"`
	Channel *string `toml:"channel" json:"channel,omitempty"`
	Limits
}

// Compile returns the rules that tables describe, in their order.
func Compile(tables []Table) ([]broker.Rule, error) {
	rules := make([]broker.Rule, len(tables))
	for i, table := range tables {
		var err error
		if rules[i], err = table.compile(); err != nil {
			return nil, fmt.Errorf("[[policy]] number %d: %w", i+1, err)
		}
	}
	return rules, nil
}

func (t Table) compile() (rule broker.Rule, err error) {
	if rule.Topic, err = regexp.Compile(t.Topic); err != nil {
		return rule, fmt.Errorf("topic: %w", err)
	}
	target := ForTopic
	if t.Channel != nil {
		target = ForChannel
		if rule.Channel, err = regexp.Compile(*t.Channel); err != nil {
			return rule, fmt.Errorf("channel: %w", err)
		}
	}
	rule.Policy, err = t.Limits.compile(target)
	return rule, err
}
