package auth

import (
	"context"
	"crypto/sha256"
	"strings"
	"sync/atomic"
)

// maxRememberedTopics bounds the verdicts that one session keeps.
const maxRememberedTopics = 1024

// A Session is the auth state of one TCP connection. Its methods are for that
// connection's reading goroutine, but any goroutine may call Identity. They may
// block for as long as the auth servers take, or until their context ends.
type Session struct {
	authority *Authority
	peer      Peer
	secret    string
	rights    atomic.Pointer[rights] // nil until Auth succeeds
	file      *identities            // as it was when the rights were looked up

	publishable map[string]struct{} // topics that the rights are known to allow
}

// NewSession returns the session of a connection that has not sent AUTH.
func (a *Authority) NewSession() *Session { return &Session{authority: a} }

// Auth runs the AUTH command. Its errors are, in this order, [ErrAlreadySet],
// [ErrDisabled], [ErrFailed] and [ErrNoGrants].
func (s *Session) Auth(ctx context.Context, peer Peer, secret string) (Identity, error) {
	switch {
	case s.rights.Load() != nil:
		return Identity{}, ErrAlreadySet
	case !s.authority.Enabled():
		return Identity{}, ErrDisabled
	}
	s.peer, s.secret = peer, secret
	r, err := s.refresh(ctx)
	if err != nil {
		return Identity{}, err
	}
	if len(r.grants) == 0 {
		s.rights.Store(nil)
		return Identity{}, ErrNoGrants
	}
	return r.identity, nil
}

// Identity returns who the connection is, and false before a successful Auth.
func (s *Session) Identity() (Identity, bool) {
	if r := s.rights.Load(); r != nil {
		return r.identity, true
	}
	return Identity{}, false
}

// CheckPublish returns nil, [ErrNoSecret], [ErrFailed] or [ErrUnauthorized].
// With auth off it is always nil. For a topic that it has allowed before, it
// matches no pattern and allocates nothing. It does not retain topic.
func (s *Session) CheckPublish(ctx context.Context, topic string) error {
	if !s.authority.Enabled() {
		return nil
	}
	r, err := s.current(ctx)
	if err != nil {
		return err
	}
	if _, known := s.publishable[topic]; known {
		return nil
	}
	kept := strings.Clone(topic)
	if !r.allow(Publish, kept, "") {
		return ErrUnauthorized
	}
	if s.publishable == nil || len(s.publishable) >= maxRememberedTopics {
		s.publishable = make(map[string]struct{})
	}
	s.publishable[kept] = struct{}{}
	return nil
}

// CheckSubscribe is CheckPublish for SUB.
func (s *Session) CheckSubscribe(ctx context.Context, topic, channel string) error {
	if !s.authority.Enabled() {
		return nil
	}
	r, err := s.current(ctx)
	if err == nil && !r.allow(Subscribe, topic, channel) {
		return ErrUnauthorized
	}
	return err
}

// current returns the rights, looked up again if their time is up or the auth
// file was reloaded.
func (s *Session) current(ctx context.Context) (*rights, error) {
	r := s.rights.Load()
	switch {
	case r == nil:
		return nil, ErrNoSecret
	case r.expired() || s.file != s.authority.file.Load():
		return s.refresh(ctx)
	}
	return r, nil
}

func (s *Session) refresh(ctx context.Context) (r *rights, err error) {
	file := s.authority.file.Load()
	old := s.rights.Load()
	switch r = file.find(sha256.Sum256([]byte(s.secret))); {
	case r != nil:
	case old != nil && !old.expires.IsZero() && !old.expired():
		r = old // a server's answer outlasts a reload of the file
	default:
		if r, err = s.authority.askServers(ctx, s.peer, s.secret); err != nil {
			return nil, err
		}
	}
	s.rights.Store(r)
	s.file, s.publishable = file, nil
	return r, nil
}
