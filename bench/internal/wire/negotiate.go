package wire

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/flate"

	"nsq/internal/protocol"
)

// Options are what a connection asks for. The zero value is a plain one.
type Options struct {
	TLS     *tls.Config
	Snappy  bool
	Deflate bool
	Secret  string // sent with AUTH

	Unbuffered bool // nsqd is to send each message at once
}

// features are the keys that IDENTIFY and its reply share.
type features struct {
	TLS     bool `json:"tls_v1"`
	Snappy  bool `json:"snappy"`
	Deflate bool `json:"deflate"`
}

func (c *Conn) negotiate(opts Options) error {
	if err := c.identify(features{opts.TLS != nil, opts.Snappy, opts.Deflate}, opts.Unbuffered); err != nil {
		return err
	}
	if opts.TLS != nil {
		secure := tls.Client(c.socket, opts.TLS)
		c.r, c.w = secure, secure
		if _, err := c.reply(); err != nil {
			return err
		}
	}
	if opts.Snappy || opts.Deflate {
		if err := c.compress(opts.Snappy); err != nil {
			return err
		}
	}
	if opts.Secret != "" {
		_, err := c.Call(AppendBody([]byte("AUTH\n"), []byte(opts.Secret)))
		return err
	}
	return nil
}

// identify fails unless the server grants exactly what was asked: a run with a
// feature silently off would measure something else.
func (c *Conn) identify(asked features, unbuffered bool) error {
	var bufferSize int // 0 is the default
	if unbuffered {
		bufferSize = -1
	}
	body, err := json.Marshal(struct {
		features
		Negotiate  bool   `json:"feature_negotiation"`
		UserAgent  string `json:"user_agent"`
		BufferSize int    `json:"output_buffer_size,omitempty"`
	}{asked, true, "bench", bufferSize})
	if err != nil {
		return err
	}
	reply, err := c.Call(AppendBody([]byte(protocol.MagicV2+"IDENTIFY\n"), body))
	if err != nil {
		return err
	}
	var granted struct {
		features
		BufferSize int `json:"output_buffer_size"`
	}
	if err := json.Unmarshal(reply, &granted); err != nil {
		return fmt.Errorf("reply to IDENTIFY: %w", err)
	}
	if granted.features != asked {
		return fmt.Errorf("asked for %+v and got %+v", asked, granted.features)
	}
	if unbuffered && granted.BufferSize != 1 {
		return fmt.Errorf("asked for no output buffer and got one of %d bytes", granted.BufferSize)
	}
	return nil
}

func (c *Conn) compress(useSnappy bool) error {
	// The compressed OK may have come with the reply before it.
	early := bytes.NewReader(bytes.Clone(c.buf[c.start:c.end]))
	c.start, c.end = 0, 0
	in := bufio.NewReaderSize(io.MultiReader(early, c.r), maxReadBuffer)
	out := bufio.NewWriterSize(c.w, maxReadBuffer)

	var compressor interface {
		io.Writer
		Flush() error
	}
	if useSnappy {
		c.r, compressor = snappy.NewReader(in), snappy.NewBufferedWriter(out)
	} else {
		deflater, err := flate.NewWriter(out, flate.BestSpeed)
		if err != nil {
			return err
		}
		c.r, compressor = flate.NewReader(in), deflater
	}
	c.w = compressor
	c.flush = func() error {
		if err := compressor.Flush(); err != nil {
			return err
		}
		return out.Flush()
	}
	_, err := c.reply()
	return err
}
