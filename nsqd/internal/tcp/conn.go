package tcp

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"nsq/internal/protocol"
	"nsq/nsqd/internal/auth"
	"nsq/nsqd/internal/broker"
)

const (
	defaultHeartbeat = 30 * time.Second

	// lingerTime is how long input is read and dropped after an error frame.
	// Closing with unread input sends a reset, which can overtake the frame.
	lingerTime = time.Second
)

// A phase is a connection's state, with the number that /stats gives it.
type phase int

const (
	phaseNew        phase = 0
	phaseSubscribed phase = 3
	phaseClosing    phase = 4
)

// A conn is one client. Its fields belong to the goroutine that reads.
type conn struct {
	server    *Server
	socket    socket
	in        *input // the topmost layer
	out       output
	session   *auth.Session
	address   string
	connected time.Time

	progressed bool // a command has ended since the read deadline was set
	corked     bool
	failure    error // of work that beforeRead did
	publishes  pendingPublishes
	fins       *pendingFINs
	trickle    trickle

	mu         sync.Mutex // is held to change the fields below, and by others to read them
	phase      phase
	consumer   *broker.Consumer
	settings   settings
	targets    map[string]*target
	heartbeats *time.Timer // nil while they are off
}

func newConn(s *Server, nc net.Conn) *conn {
	c := &conn{server: s, socket: socket{nc, newRawSocket(nc)}, session: s.cfg.Auth.NewSession(), connected: time.Now()}
	c.in, c.address = &input{conn: c}, nc.RemoteAddr().String()
	c.out.init(s, &c.socket)
	c.settings = s.defaultSettings()
	c.settings.clientID, _, _ = net.SplitHostPort(c.address)
	c.settings.hostname = c.settings.clientID
	return c
}

// RemoteAddr is part of broker.Sink, as are Wake and Close.
func (c *conn) RemoteAddr() string { return c.address }

func (c *conn) Wake(urgency broker.Urgency) { c.out.wake(urgency) }

func (c *conn) Close() { c.socket.Close() }

var errBadProtocol = errors.New("E_BAD_PROTOCOL")

// serve runs commands until one fails or the input ends.
func (c *conn) serve() error {
	magic, err := c.in.Peek(len(protocol.MagicV2))
	if err != nil {
		return err
	}
	if string(magic) != protocol.MagicV2 {
		return errBadProtocol
	}
	c.in.Discard(len(magic))
	c.startHeartbeats()
	for {
		c.progressed = true
		if c.readFINs() || c.readPUBs() {
			continue
		}
		line, err := c.in.line()
		if err == nil {
			err = c.run(line)
		}
		if err != nil {
			return err
		}
	}
}

func (c *conn) run(line []byte) error {
	var room [3][]byte
	words := protocol.SplitLine(room[:0], line)
	name, params := words[0], words[1:]
	if c.server.cfg.TLSRequired && c.settings.tls == nil && string(name) != "IDENTIFY" {
		return invalid("cannot %s in current state (TLS required)", string(name))
	}
	switch string(name) {
	case "PUB":
		return c.pub("PUB", params)
	case "DPUB":
		return c.pub("DPUB", params)
	case "NOP":
		return nil
	}
	if err := c.settle(); err != nil {
		return err
	}
	switch string(name) {
	case "MPUB":
		return c.mpub(params)
	case "FIN":
		return c.fin(params)
	case "REQ":
		return c.req(params)
	case "TOUCH":
		return c.touch(params)
	case "RDY":
		return c.rdy(params)
	case "SUB":
		return c.sub(params)
	case "CLS":
		return c.cls()
	case "IDENTIFY":
		return c.identify()
	case "AUTH":
		return c.auth(params)
	}
	return invalid("invalid command %s", string(name))
}

func (c *conn) respond(text string) { c.reply(protocol.FrameResponse, text, 1) }

// reply queues a frame, count times over. It is sent before the next read, or
// at once if many are queued: under compression one read brings a great many.
func (c *conn) reply(kind protocol.FrameType, data string, count int) {
	if c.out.reply(kind, data, count) > maxUnsentReplies {
		c.flush()
	}
}

// settle runs the commands that have been put off to be run together. At most
// one kind is pending, so their order holds.
func (c *conn) settle() error {
	c.finishPending()
	if c.failure == nil {
		c.failure = c.publishPending()
	}
	return c.failure
}

// beforeRead is called when the socket is to be read, and so may block.
func (c *conn) beforeRead() error {
	if err := c.settle(); err != nil {
		return err
	}
	c.flush()
	if c.progressed && c.settings.heartbeat > 0 {
		c.awaitHeartbeats()
	}
	c.progressed = false
	return nil
}

// awaitHeartbeats gives the client two heartbeats to end its next command.
func (c *conn) awaitHeartbeats() {
	c.socket.SetReadDeadline(time.Now().Add(2 * c.settings.heartbeat))
}

func (c *conn) flush() {
	c.corked = false
	c.out.flush()
}

// cork is called before a command that may be followed by deliveries.
func (c *conn) cork() {
	if !c.corked {
		c.corked = true
		c.out.cork()
	}
}

// startHeartbeats starts counting afresh, at the interval in the settings.
func (c *conn) startHeartbeats() {
	interval := c.settings.heartbeat
	c.out.mu.Lock()
	c.out.writeTimeout = interval
	c.out.mu.Unlock()
	if interval == 0 {
		c.socket.SetReadDeadline(time.Time{})
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var timer *time.Timer
	timer = time.AfterFunc(interval, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.heartbeats == timer {
			c.out.heartbeat()
			timer.Reset(interval)
		}
	})
	c.heartbeats = timer
}

func (c *conn) stopHeartbeats() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.heartbeats != nil {
		c.heartbeats.Stop()
		c.heartbeats = nil
	}
}

// end tells the client why it is being closed, if that is its doing.
func (c *conn) end(err error) {
	if failure := c.settle(); failure != nil {
		err = failure // it belongs to an earlier command
	}
	c.stopHeartbeats()
	if c.consumer != nil {
		c.consumer.Close()
	}
	_, told := errors.AsType[*protocol.Error](err)
	told = told || err == errBadProtocol
	if told {
		c.reply(protocol.FrameError, err.Error(), 1)
	}
	if told || isTimeout(err) || err == errLineTooLong {
		c.server.cfg.Log.Warn("closing a client", "client", c.address, "err", shorten(err.Error()))
	}
	c.out.close()
	c.in.release()
	if halves, ok := c.socket.Conn.(interface{ CloseWrite() error }); told && ok && halves.CloseWrite() == nil {
		c.socket.SetReadDeadline(time.Now().Add(lingerTime))
		io.Copy(io.Discard, c.socket.Conn)
	}
}

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

// shorten bounds a text that a client has had a hand in.
func shorten(text string) string { return text[:min(len(text), 256)] }
