package jetstream

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"strconv"

	"nsq/bench/internal/wire"
)

// A conn speaks NATS's text protocol, as sparingly as wire.Conn does NSQ's.
type conn struct {
	socket net.Conn
	r      *bufio.Reader
	out    []byte // what flush will send
	reply  []byte // subject of the last message's reply
}

// dial connects. The connection is closed when ctx ends.
func dial(ctx context.Context, addr string) (*conn, error) {
	socket, _, err := wire.Connect(ctx, addr)
	if err != nil {
		return nil, err
	}
	c := &conn{socket: socket, r: bufio.NewReaderSize(socket, 256<<10)}
	c.out = append(c.out, "CONNECT {\"verbose\":false}\r\n"...)
	return c, c.flush()
}

func (c *conn) flush() error {
	_, err := c.socket.Write(c.out)
	c.out = c.out[:0]
	return err
}

func (c *conn) subscribe(subject string) { c.out = fmt.Appendf(c.out, "SUB %s 1\r\n", subject) }

// publish queues a message for flush. reply may be empty.
func (c *conn) publish(subject, reply, body []byte) {
	out := append(append(append(c.out, "PUB "...), subject...), ' ')
	if len(reply) > 0 {
		out = append(append(out, reply...), ' ')
	}
	out = append(strconv.AppendInt(out, int64(len(body)), 10), "\r\n"...)
	c.out = append(append(out, body...), "\r\n"...)
}

// next returns the body of the next message, which is valid until the next
// call, and sets c.reply.
func (c *conn) next() ([]byte, error) {
	for {
		line, err := c.r.ReadSlice('\n')
		switch {
		case err != nil:
			return nil, fmt.Errorf("reading from nats-server: %w", err)
		case bytes.HasPrefix(line, []byte("MSG ")):
			return c.body(bytes.TrimSpace(line))
		case bytes.HasPrefix(line, []byte("-ERR")):
			return nil, fmt.Errorf("nats-server answered %s", bytes.TrimSpace(line))
		case bytes.HasPrefix(line, []byte("PING")):
			if _, err := c.socket.Write([]byte("PONG\r\n")); err != nil {
				return nil, err
			}
		}
	}
}

// body reads what follows "MSG subject sid [reply] size".
func (c *conn) body(line []byte) ([]byte, error) {
	last := bytes.LastIndexByte(line, ' ')
	size, err := strconv.Atoi(string(line[last+1:]))
	if err != nil {
		return nil, err
	}
	c.reply = append(c.reply[:0], line[bytes.LastIndexByte(line[:last], ' ')+1:last]...)
	body, err := c.r.Peek(size + len("\r\n"))
	if err != nil {
		return nil, err
	}
	_, err = c.r.Discard(len(body))
	return body[:size], err
}

// acknowledgement is next for a reply of JetStream's, which may be a refusal.
func (c *conn) acknowledgement() ([]byte, error) {
	body, err := c.next()
	if bytes.Contains(body, []byte(`"error"`)) || bytes.Contains(body, []byte(`"gap"`)) {
		return nil, fmt.Errorf("JetStream answered %s", body)
	}
	return body, err
}
