package wire

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"strconv"
)

// An HTTPConn is one keep-alive connection. net/http's client costs about as
// much as the handlers that we time, and would hide their differences.
type HTTPConn struct {
	socket  net.Conn
	detach  func() bool
	w       io.Writer
	r       *bufio.Reader
	headers string // from the end of the target to the Content-Length's value
	request []byte
	limited io.LimitedReader
	reply   bytes.Buffer
}

// DialHTTP connects with the TLS and the secret of opts. The connection is
// closed when ctx ends.
func DialHTTP(ctx context.Context, addr string, opts Options) (*HTTPConn, error) {
	socket, detach, err := Connect(ctx, addr)
	if err != nil {
		return nil, err
	}
	stream := socket
	if opts.TLS != nil {
		stream = tls.Client(socket, opts.TLS)
	}
	headers := " HTTP/1.1\r\nHost: " + addr + "\r\n"
	if opts.Secret != "" {
		headers += "Authorization: Bearer " + opts.Secret + "\r\n"
	}
	return &HTTPConn{
		socket: socket, detach: detach, w: stream, r: bufio.NewReaderSize(stream, 64<<10),
		headers: headers + "Content-Length: ",
	}, nil
}

// Close closes the connection at once.
func (c *HTTPConn) Close() {
	c.detach()
	c.socket.Close()
}

// Do makes a request and returns the body of the reply, which is valid until
// the next call. Any status but 200 is an error.
func (c *HTTPConn) Do(method, target string, body []byte) ([]byte, error) {
	r := append(append(append(c.request[:0], method...), ' '), target...)
	r = append(r, c.headers...)
	r = append(strconv.AppendInt(r, int64(len(body)), 10), "\r\n\r\n"...)
	c.request = append(r, body...)
	_, err := c.w.Write(c.request)
	if err == nil {
		err = c.readReply()
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, target, err)
	}
	return c.reply.Bytes(), nil
}

func (c *HTTPConn) readReply() error {
	line, err := c.r.ReadSlice('\n')
	if err != nil {
		return err
	}
	var status string
	if !bytes.HasPrefix(line, []byte("HTTP/1.1 200 ")) {
		status = string(bytes.TrimSpace(line))
	}
	length, err := c.readHeaders()
	if err != nil {
		return err
	}
	if err := c.readBody(length); err != nil {
		return err
	}
	if status != "" {
		return fmt.Errorf("%s %.200s", status, c.reply.Bytes())
	}
	return nil
}

// readHeaders returns the Content-Length, or -1 if there is none.
func (c *HTTPConn) readHeaders() (int, error) {
	length := -1
	for {
		line, err := c.r.ReadSlice('\n')
		if err != nil || len(line) <= len("\r\n") {
			return length, err
		}
		if value, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			if length, err = strconv.Atoi(string(bytes.TrimSpace(value))); err != nil {
				return 0, err
			}
		}
	}
}

func (c *HTTPConn) readBody(length int) error {
	c.reply.Reset()
	if length < 0 {
		if _, err := c.reply.ReadFrom(httputil.NewChunkedReader(c.r)); err != nil {
			return err
		}
		_, err := c.readHeaders() // the trailer
		return err
	}
	c.limited = io.LimitedReader{R: c.r, N: int64(length)}
	if _, err := c.reply.ReadFrom(&c.limited); err != nil || c.limited.N == 0 {
		return err
	}
	return io.ErrUnexpectedEOF
}
