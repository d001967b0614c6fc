package announce

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"nsq/internal/lookupwire"
)

const (
	ioTimeout = time.Second // for a dial, a write, and each reply

	// maxPipelined commands are sent before their replies are awaited, so that
	// thousands of names do not cost a round trip each.
	maxPipelined = 256
)

var (
	errClosed  = errors.New("closed by nsqlookupd")
	errNoReply = fmt.Errorf("no reply within %v", ioTimeout)
	errUnasked = errors.New("got a reply to no command")
)

// A command is one line. Its empty words are left out.
type command struct{ verb, topic, channel string }

func (c command) appendTo(dst []byte) []byte {
	dst = append(dst, c.verb...)
	for _, word := range []string{c.topic, c.channel} {
		if word != "" {
			dst = append(append(dst, ' '), word...)
		}
	}
	return append(dst, '\n')
}

// A link is one connection. It is always being read, so that its end is
// noticed at once and not at the next ping.
type link struct {
	conn    net.Conn
	cancel  context.CancelFunc
	replies chan []byte // closed when reading has failed
	readErr error       // set before replies is closed
}

func openLink(ctx context.Context, conn net.Conn) *link {
	l := &link{conn: conn, replies: make(chan []byte, 1)}
	ctx, l.cancel = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { conn.Close() })
	go l.read()
	return l
}

func (l *link) read() {
	defer close(l.replies)
	r := bufio.NewReader(l.conn)
	for {
		reply, err := lookupwire.ReadBlock(r)
		if errors.Is(err, io.EOF) {
			err = errClosed
		}
		if err != nil {
			l.readErr = err
			return
		}
		l.replies <- reply
	}
}

// close closes the connection and waits for its reader.
func (l *link) close() {
	l.cancel()
	for range l.replies {
	}
}

// exchange writes commands, waits for their replies, and returns the last one.
func (l *link) exchange(commands []byte, count int) (reply []byte, err error) {
	l.conn.SetWriteDeadline(time.Now().Add(ioTimeout))
	if _, err := l.conn.Write(commands); err != nil {
		return nil, err
	}
	timeout := time.NewTimer(ioTimeout)
	defer timeout.Stop()
	for range count {
		var open bool
		select {
		case reply, open = <-l.replies:
			if !open {
				return nil, l.readErr
			}
			timeout.Reset(ioTimeout)
		case <-timeout.C:
			return nil, errNoReply
		}
	}
	return reply, nil
}

// identify returns the address of the lookupd's HTTP port, or "" if it names none.
func (l *link) identify(greeting []byte) (string, error) {
	reply, err := l.exchange(greeting, 1)
	if err != nil {
		return "", err
	}
	var lookupd lookupwire.Daemon
	if json.Unmarshal(reply, &lookupd) != nil {
		return "", fmt.Errorf("IDENTIFY was answered with %.100q", reply)
	}
	if lookupd.BroadcastAddress == "" {
		return "", nil
	}
	return net.JoinHostPort(lookupd.BroadcastAddress, strconv.Itoa(lookupd.HTTPPort)), nil
}

// send does not examine the replies: a lookupd that objects closes the connection.
func (l *link) send(commands []command) error {
	var lines []byte
	for batch := range slices.Chunk(commands, maxPipelined) {
		lines = lines[:0]
		for _, c := range batch {
			lines = c.appendTo(lines)
		}
		if _, err := l.exchange(lines, len(batch)); err != nil {
			return err
		}
	}
	return nil
}
