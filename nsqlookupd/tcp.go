package nsqlookupd

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"time"

	"nsq/internal/lookupwire"
	"nsq/internal/protocol"
	"nsq/nsqlookupd/internal/registry"
)

const (
	magicTimeout  = time.Minute
	lingerTimeout = time.Second // for a refused client to take its reply
	maxLineBytes  = 16 << 10
)

// A refusal is an error that the client is sent before it is disconnected.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// A tcpServer speaks protocol V1 to nsqd nodes.
type tcpServer struct {
	log           *slog.Logger
	registry      *registry.Registry
	self          string // the reply to IDENTIFY
	inactiveAfter time.Duration
}

// A client is one connection.
type client struct {
	*tcpServer
	conn     net.Conn
	in       *bufio.Reader
	replies  []byte             // not yet written
	producer *registry.Producer // nil before IDENTIFY
}

func (s *tcpServer) serve(conn net.Conn) {
	c := &client{tcpServer: s, conn: conn}
	c.in = bufio.NewReaderSize(c, maxLineBytes)
	err := c.converse()

	log := s.log.With("client", conn.RemoteAddr().String())
	if c.producer != nil {
		s.registry.Leave(c.producer)
		log.Info("TCP: producer left", "broadcast_address", c.producer.Info.BroadcastAddress, "reason", err)
	}
	if reply, ok := errors.AsType[refusal](err); ok {
		log.Warn("TCP: closing a connection", "err", fmt.Sprintf("%.200s", reply))
		c.refuse(reply)
	}
}

// Read writes the replies so far before it waits for more commands, so that
// pipelined commands are answered in one write.
func (c *client) Read(p []byte) (int, error) {
	c.conn.SetDeadline(time.Now().Add(c.inactiveAfter).Add(c.inactiveAfter))
	if err := c.flush(); err != nil {
		return 0, err
	}
	return c.conn.Read(p)
}

func (c *client) flush() error {
	if len(c.replies) == 0 {
		return nil
	}
	_, err := c.conn.Write(c.replies)
	c.replies = c.replies[:0]
	return err
}

// refuse sends the last reply. Closing with unread input would reset the
// connection and could discard that reply, so it lets the client close first.
func (c *client) refuse(reply refusal) {
	c.conn.SetDeadline(time.Now().Add(lingerTimeout))
	c.replies = lookupwire.AppendBlock(c.replies, string(reply))
	if err := c.flush(); err != nil {
		return
	}
	if tcp, ok := c.conn.(*net.TCPConn); ok {
		tcp.CloseWrite()
		io.Copy(io.Discard, tcp)
	}
}

// converse answers commands until the connection must end, and says why.
func (c *client) converse() error {
	magic := make([]byte, len(protocol.MagicV1))
	c.conn.SetDeadline(time.Now().Add(magicTimeout))
	if _, err := io.ReadFull(c.conn, magic); err != nil {
		return err
	}
	if string(magic) != protocol.MagicV1 {
		return refusal("E_BAD_PROTOCOL")
	}
	for {
		line, err := c.in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return refusef("E_INVALID line is longer than %d bytes", maxLineBytes)
		}
		if err != nil {
			return err
		}
		reply, err := c.execute(strings.TrimSpace(string(line)))
		if err != nil {
			return err
		}
		c.replies = lookupwire.AppendBlock(c.replies, reply)
	}
}

func (c *client) execute(line string) (reply string, err error) {
	switch verb, params, _ := strings.Cut(line, " "); verb {
	case "PING":
		if c.producer != nil {
			c.producer.Ping(time.Now())
		}
		return protocol.OK, nil
	case "IDENTIFY":
		return c.self, c.identify()
	case "REGISTER":
		return protocol.OK, c.change(verb, params, c.registry.Register)
	case "UNREGISTER":
		return protocol.OK, c.change(verb, params, c.registry.Unregister)
	default:
		return "", refusef("E_INVALID invalid command %s", verb)
	}
}

func (c *client) identify() error {
	if c.producer != nil {
		return refusal("E_INVALID cannot IDENTIFY again")
	}
	body, err := lookupwire.ReadBlock(c.in)
	var p lookupwire.Producer
	switch {
	case errors.Is(err, lookupwire.ErrSize):
		return refusal("E_BAD_BODY IDENTIFY failed to read body size")
	case err != nil:
		return refusal("E_BAD_BODY IDENTIFY failed to read body")
	case json.Unmarshal(body, &p) != nil:
		return refusal("E_BAD_BODY IDENTIFY failed to decode JSON body")
	case p.BroadcastAddress == "" || p.Version == "" || p.TCPPort == 0 || p.HTTPPort == 0:
		return refusal("E_BAD_BODY IDENTIFY missing fields")
	}
	info := registry.Info{
		RemoteAddress:    c.conn.RemoteAddr().String(),
		Hostname:         p.Hostname,
		BroadcastAddress: p.BroadcastAddress,
		TCPPort:          p.TCPPort,
		HTTPPort:         p.HTTPPort,
		Version:          p.Version,
		TopologyZone:     p.TopologyZone,
		TopologyRegion:   p.TopologyRegion,
	}
	c.producer = c.registry.Join(info, time.Now())
	c.log.Info("TCP: producer joined", "client", info.RemoteAddress, "broadcast_address", p.BroadcastAddress,
		"tcp_port", p.TCPPort, "http_port", p.HTTPPort, "version", p.Version)
	return nil
}

// change checks the parameters of REGISTER or UNREGISTER and applies it.
func (c *client) change(verb, params string, apply func(p *registry.Producer, topic, channel string)) error {
	topic, rest, _ := strings.Cut(params, " ")
	channel, _, _ := strings.Cut(rest, " ")
	switch {
	case c.producer == nil:
		return refusal("E_INVALID client must IDENTIFY")
	case params == "":
		return refusef("E_INVALID %s insufficient number of params", verb)
	case !protocol.ValidName(topic):
		return refusef("E_BAD_TOPIC %s topic name '%s' is not valid", verb, topic)
	case channel != "" && !protocol.ValidName(channel):
		return refusef("E_BAD_CHANNEL %s channel name '%s' is not valid", verb, channel)
	}
	apply(c.producer, topic, channel)
	c.log.Debug("TCP: "+verb, "client", c.producer.Info.RemoteAddress, "topic", topic, "channel", channel)
	return nil
}
