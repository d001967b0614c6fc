package tcp

import (
	"errors"
	"strings"

	"nsq/internal/protocol"
	"nsq/nsqd/internal/auth"
)

func invalid(format string, args ...any) error { return protocol.Errorf("E_INVALID", format, args...) }
func badBody(format string, args ...any) error { return protocol.Errorf("E_BAD_BODY", format, args...) }

func badMessage(format string, args ...any) error {
	return protocol.Errorf("E_BAD_MESSAGE", format, args...)
}

func wrongPhase(command string) error { return invalid("cannot %s in current state", command) }

func badTopic(command string, name []byte) error {
	return protocol.Errorf("E_BAD_TOPIC", "%s topic name %q is not valid", command, string(name))
}

// failed returns what to tell the client of a command that could not be carried
// out. It passes on nil, and an error that is worded for the client already.
func failed(command string, err error) error {
	if _, told := errors.AsType[*protocol.Error](err); told || err == nil {
		return err
	}
	return protocol.Errorf("E_"+command+"_FAILED", "%s failed %v", command, err)
}

// digits shows a number that is above a limit, and may be too big to represent.
func digits(number []byte) string { return strings.TrimLeft(string(number), "0") }

// authError returns what to tell a client that a session has refused.
func authError(err error, command, topic, channel string) error {
	switch {
	case errors.Is(err, auth.ErrAlreadySet):
		return invalid("AUTH already set")
	case errors.Is(err, auth.ErrDisabled):
		return protocol.Errorf("E_AUTH_DISABLED", "AUTH disabled")
	case errors.Is(err, auth.ErrNoSecret):
		return protocol.Errorf("E_AUTH_FIRST", "AUTH required before %s", command)
	case errors.Is(err, auth.ErrNoGrants):
		return protocol.Errorf("E_UNAUTHORIZED", "AUTH no authorizations found")
	case errors.Is(err, auth.ErrUnauthorized):
		return protocol.Errorf("E_UNAUTHORIZED", "AUTH failed for %s on %q %q", command, topic, channel)
	}
	return protocol.Errorf("E_AUTH_FAILED", "AUTH failed")
}
