package tcp

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"strings"
	"time"

	"nsq/internal/protocol"
	"nsq/internal/version"
	"nsq/nsqd/internal/auth"
)

const (
	defaultOutputBufferSize = 16 << 10
	defaultDeflateLevel     = 6
)

// settings are what IDENTIFY can change.
type settings struct {
	identified                    bool
	clientID, hostname, userAgent string
	region, zone                  string

	heartbeat           time.Duration // 0 for none
	msgTimeout          time.Duration
	outputBufferSize    int64 // only reported, but 1 turns gathering off
	outputBufferTimeout time.Duration
	sampleRate          int

	tls             *tls.ConnectionState // nil without TLS
	snappy, deflate bool
}

func (s *Server) defaultSettings() settings {
	return settings{
		heartbeat: defaultHeartbeat, msgTimeout: s.cfg.MsgTimeout,
		outputBufferSize: defaultOutputBufferSize, outputBufferTimeout: s.cfg.OutputBufferTimeout,
	}
}

type identifyRequest struct {
	ClientID            string `json:"client_id"`
	Hostname            string `json:"hostname"`
	UserAgent           string `json:"user_agent"`
	Region              string `json:"topology_region"`
	Zone                string `json:"topology_zone"`
	FeatureNegotiation  bool   `json:"feature_negotiation"`
	HeartbeatInterval   int64  `json:"heartbeat_interval"`
	OutputBufferSize    int64  `json:"output_buffer_size"`
	OutputBufferTimeout int64  `json:"output_buffer_timeout"`
	MsgTimeout          int64  `json:"msg_timeout"`
	SampleRate          int32  `json:"sample_rate"`
	TLS                 bool   `json:"tls_v1"`
	Snappy              bool   `json:"snappy"`
	Deflate             bool   `json:"deflate"`
	DeflateLevel        int    `json:"deflate_level"`
}

type identifyReply struct {
	MaxRdyCount         int    `json:"max_rdy_count"`
	Version             string `json:"version"`
	MaxMsgTimeout       int64  `json:"max_msg_timeout"`
	MsgTimeout          int64  `json:"msg_timeout"`
	TLS                 bool   `json:"tls_v1"`
	Deflate             bool   `json:"deflate"`
	DeflateLevel        int    `json:"deflate_level"`
	MaxDeflateLevel     int    `json:"max_deflate_level"`
	Snappy              bool   `json:"snappy"`
	SampleRate          int    `json:"sample_rate"`
	AuthRequired        bool   `json:"auth_required"`
	OutputBufferSize    int64  `json:"output_buffer_size"`
	OutputBufferTimeout int64  `json:"output_buffer_timeout"`
	Region              string `json:"topology_region"`
	Zone                string `json:"topology_zone"`
}

func (c *conn) identify() error {
	if c.phase != phaseNew {
		return wrongPhase("IDENTIFY")
	}
	var req identifyRequest
	if err := c.withBody("IDENTIFY", func(body []byte) error {
		if json.Unmarshal(body, &req) != nil {
			return badBody("IDENTIFY failed to decode JSON body")
		}
		return nil
	}); err != nil {
		return err
	}
	set, err := c.server.settingsFor(&req)
	if err != nil {
		return err
	}
	set.tls, set.snappy, set.deflate = c.settings.tls, c.settings.snappy, c.settings.deflate

	// Clients take the very next frame for the answer, so no heartbeat may come.
	c.stopHeartbeats()
	defer c.startHeartbeats()
	c.adopt(set)
	if !req.FeatureNegotiation {
		c.respond(protocol.OK)
		return nil
	}
	answer := c.negotiate(&req)
	if answer.Snappy && answer.Deflate {
		return protocol.Errorf("E_IDENTIFY_FAILED", "cannot enable both deflate and snappy compression")
	}
	c.respondJSON(answer)
	return c.upgrade(answer)
}

func (c *conn) adopt(set settings) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settings = set
}

func (c *conn) respondJSON(answer any) {
	data, _ := json.Marshal(answer) // strings, numbers and booleans cannot fail
	c.respond(string(data))
}

// withBody reads the body of an IDENTIFY or an AUTH.
func (c *conn) withBody(command string, use func(body []byte) error) error {
	size, err := c.bodySize(command)
	if err != nil {
		return err
	}
	// Memory is taken as the bytes arrive: this peer may not be authorized.
	var body []byte
	for len(body) < size {
		have, step := len(body), min(size, max(4<<10, 4*len(body)))
		release, err := c.server.broker.Hold(step)
		if err != nil {
			return failed(command, err)
		}
		body = append(body, make([]byte, step-have)...)
		_, err = io.ReadFull(c.in, body[have:])
		release()
		if err != nil {
			return badBody("%s failed to read body", command)
		}
	}
	return use(body)
}

func (s *Server) settingsFor(req *identifyRequest) (set settings, err error) {
	// given reports whether a number is set, and notes the first that is out of range.
	given := func(what string, n, lowest, highest int64, canBeOff bool) bool {
		if ok := n == 0 || n == -1 && canBeOff || lowest <= n && n <= highest; !ok && err == nil {
			err = badBody("IDENTIFY %s (%d) is invalid", what, n)
		}
		return n != 0
	}
	ms := func(n int64) time.Duration { return time.Duration(max(n, 0)) * time.Millisecond }

	cfg := &s.cfg
	set = s.defaultSettings()
	set.identified = true
	set.clientID, set.hostname, set.userAgent = keep(req.ClientID), keep(req.Hostname), keep(req.UserAgent)
	set.region, set.zone = keep(req.Region), keep(req.Zone)
	if given("heartbeat interval", req.HeartbeatInterval, 1000, cfg.MaxHeartbeatInterval.Milliseconds(), true) {
		set.heartbeat = ms(req.HeartbeatInterval)
	}
	if given("output buffer timeout", req.OutputBufferTimeout, cfg.MinOutputBufferTimeout.Milliseconds(), cfg.MaxOutputBufferTimeout.Milliseconds(), true) {
		set.outputBufferTimeout = ms(req.OutputBufferTimeout)
	}
	if given("output buffer size", req.OutputBufferSize, 64, int64(cfg.MaxOutputBufferSize), true) {
		set.outputBufferSize = req.OutputBufferSize
	}
	if req.OutputBufferSize == -1 {
		set.outputBufferSize, set.outputBufferTimeout = 1, 0
	}
	if given("sample rate", int64(req.SampleRate), 0, 99, false) {
		set.sampleRate = int(req.SampleRate)
	}
	if given("msg timeout", req.MsgTimeout, 1000, cfg.MaxMsgTimeout.Milliseconds(), false) {
		set.msgTimeout = ms(req.MsgTimeout)
	}
	return set, err
}

// maxKeptText bounds each text that a connection keeps and /stats shows.
const maxKeptText = 1024

func keep(text string) string { return strings.Clone(text[:min(len(text), maxKeptText)]) }

// negotiate grants each upgrade that is asked for, offered, and can still be
// laid over those that are active.
func (c *conn) negotiate(req *identifyRequest) identifyReply {
	cfg, set := &c.server.cfg, &c.settings
	plain := !set.snappy && !set.deflate
	answer := identifyReply{
		MaxRdyCount: cfg.MaxRdyCount, Version: version.Number,
		MaxMsgTimeout: cfg.MaxMsgTimeout.Milliseconds(), MsgTimeout: set.msgTimeout.Milliseconds(),
		TLS:     req.TLS && cfg.TLS != nil && set.tls == nil && plain,
		Deflate: req.Deflate && cfg.Deflate && plain, DeflateLevel: defaultDeflateLevel, MaxDeflateLevel: cfg.MaxDeflateLevel,
		Snappy:     req.Snappy && cfg.Snappy && plain,
		SampleRate: set.sampleRate, AuthRequired: cfg.Auth.Enabled(),
		OutputBufferSize: set.outputBufferSize, OutputBufferTimeout: set.outputBufferTimeout.Milliseconds(),
		Region: cfg.Region, Zone: cfg.Zone,
	}
	if answer.Deflate && req.DeflateLevel > 0 {
		answer.DeflateLevel = req.DeflateLevel
	}
	answer.DeflateLevel = min(answer.DeflateLevel, cfg.MaxDeflateLevel)
	return answer
}

// upgrade adds the layers that have been granted, each with an OK inside it.
func (c *conn) upgrade(granted identifyReply) (err error) {
	set := c.settings
	if granted.TLS {
		c.out.exclusively(func() { set.tls, err = c.startTLS() })
		if err != nil {
			return failed("IDENTIFY", err)
		}
		c.adopt(set)
		c.respond(protocol.OK)
	}
	if granted.Snappy || granted.Deflate {
		c.out.exclusively(func() {
			set.snappy, set.deflate = granted.Snappy, granted.Deflate
			if set.snappy {
				c.startSnappy()
			} else {
				c.startDeflate(granted.DeflateLevel)
			}
		})
		c.adopt(set)
		c.respond(protocol.OK)
	}
	return nil
}

func (c *conn) auth(params [][]byte) error {
	if c.phase != phaseNew {
		return wrongPhase("AUTH")
	}
	if len(params) > 0 {
		return invalid("AUTH invalid number of parameters")
	}
	return c.withBody("AUTH", func(secret []byte) error {
		c.stopHeartbeats()
		defer c.startHeartbeats()
		identity, err := c.session.Auth(c.server.ctx, auth.NewPeer(c.address, c.settings.tls), string(secret))
		if err != nil {
			return authError(err, "AUTH", "", "")
		}
		c.respondJSON(identity)
		return nil
	})
}
