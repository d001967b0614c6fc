package auth

import (
	"fmt"
	"regexp"
	"slices"
	"time"
)

// An Action is something that a grant can allow. None implies another.
type Action uint8

// The actions. One on a whole topic, as a publish is, is judged with the channel
// "", and one on the whole node with the topic "" as well.
const (
	Publish Action = 1 << iota
	Subscribe
	Admin
)

// An Identity is the reply to AUTH.
type Identity struct {
	Name   string `json:"identity"`
	URL    string `json:"identity_url"`
	Grants int    `json:"permission_count"`
}

// rights are what one secret is good for. They never change.
type rights struct {
	identity Identity
	grants   []grant
	expires  time.Time // zero for the file's, which hold until it is reloaded
}

func (r *rights) expired() bool { return !r.expires.IsZero() && time.Until(r.expires) <= 0 }

func (r *rights) allow(action Action, topic, channel string) bool {
	return slices.ContainsFunc(r.grants, func(g grant) bool {
		return g.actions&action != 0 && g.topic.MatchString(topic) &&
			slices.ContainsFunc(g.channels, func(re *regexp.Regexp) bool { return re.MatchString(channel) })
	})
}

type grant struct {
	actions  Action
	topic    *regexp.Regexp
	channels []*regexp.Regexp
}

// A grantSpec is a grant as a server or the file writes it.
type grantSpec struct {
	Topic       string   `json:"topic" toml:"topic"`
	Channels    []string `json:"channels" toml:"channels"`
	Permissions []string `json:"permissions" toml:"permissions"`
	Admin       bool     `json:"admin" toml:"admin"`
}

func newRights(name, url string, specs []grantSpec) (*rights, error) {
	r := &rights{identity: Identity{name, url, len(specs)}}
	for i, spec := range specs {
		g, err := spec.compile()
		if err != nil {
			return nil, fmt.Errorf("grant %d: %w", i+1, err)
		}
		r.grants = append(r.grants, g)
	}
	return r, nil
}

func (s grantSpec) compile() (g grant, err error) {
	if s.Admin {
		g.actions = Admin
	}
	for _, permission := range s.Permissions {
		switch permission {
		case "publish":
			g.actions |= Publish
		case "subscribe":
			g.actions |= Subscribe
		default:
			return g, fmt.Errorf("permissions: %q is neither publish nor subscribe", permission)
		}
	}
	if g.topic, err = regexp.Compile(s.Topic); err != nil {
		return g, fmt.Errorf("topic: %w", err)
	}
	for _, pattern := range s.Channels {
		channel, err := regexp.Compile(pattern)
		if err != nil {
			return g, fmt.Errorf("channels: %w", err)
		}
		g.channels = append(g.channels, channel)
	}
	return g, nil
}
