package tcp

import (
	"bufio"
	"compress/flate"
	"crypto/tls"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang/snappy"

	"nsq/internal/certtest"
	"nsq/internal/nsqtest"
	"nsq/internal/protocol"
	"nsq/nsqd/internal/broker"
)

func identify(fields string) string { return "IDENTIFY\n" + nsqtest.Sized("{"+fields+"}") }

// negotiate sends an IDENTIFY, whose reply must contain want.
func (p peer) negotiate(fields, want string) peer {
	if got := p.send(identify(`"feature_negotiation":true,` + fields)).next(); !strings.Contains(got, want) {
		p.t.Helper()
		p.t.Fatalf("got %s, want %s in it", got, want)
	}
	return p
}

// tlsServer returns a server with a certificate, and settings that trust it.
func tlsServer(t *testing.T) (*Server, *tls.Config) {
	s, ca := memoryServer(t), certtest.NewCA(t)
	// On a pipe, a ticket and the client's last flight would wait for each other.
	s.cfg.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue("nsqd").TLS}, SessionTicketsDisabled: true}
	return s, &tls.Config{RootCAs: ca.Pool, ServerName: "localhost"}
}

func (p peer) withTLS(cfg *tls.Config) peer {
	p.negotiate(`"tls_v1":true`, `"tls_v1":true`)
	return peer{tls.Client(p.Conn, cfg), p.t}.expect("OK", 0)
}

// withSnappy writes as pynsq does, with a stream identifier before each command.
func (p peer) withSnappy() peer {
	p.negotiate(`"snappy":true`, `"snappy":true`)
	return peer{scripted{p.Conn, snappy.NewReader(p.Conn), streamPerWrite{p.Conn}}, p.t}.expect("OK", 0)
}

type streamPerWrite struct{ to io.Writer }

func (s streamPerWrite) Write(p []byte) (int, error) {
	w := snappy.NewBufferedWriter(s.to)
	w.Write(p) // Close returns its error
	return len(p), w.Close()
}

func TestALaterIdentifyTurnsHeartbeatsBackOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, memoryServer(t), identify(`"heartbeat_interval":-1`)).expect("OK", 0)
		p.send(identify(`"heartbeat_interval":1000`)).expect("OK", 0).expect(protocol.Heartbeat, time.Second)
		p.send("SUB t c\n").expect("OK", 0)
	})
}

func TestALaterIdentifyStaysInsideTheUpgrades(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, trust := tlsServer(t)
		for _, p := range []peer{
			connect(t, s, "").withTLS(trust),
			connect(t, s, "").withSnappy(),
			connect(t, s, "").withTLS(trust).withSnappy(),
		} {
			// A client would start a second handshake if it were granted one.
			p.negotiate(`"tls_v1":true,"output_buffer_size":64`, `"tls_v1":false`)
			p.send(pub("m")).expect("OK", 0)
		}
	})
}

func TestSnappyStreamIdentifierMayRepeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, memoryServer(t), "").withSnappy()
		p.send(pub("m")).expect("OK", 0).send("SUB t c\n").expect("OK", 0).send("RDY 1\n").expect("m", 0)
	})
}

func TestDeflateAtALevelBelowTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, memoryServer(t), "").negotiate(`"deflate":true,"deflate_level":1`, `"deflate":true,"deflate_level":1,`)
		inflated := peer{scripted{p.Conn, flate.NewReader(bufio.NewReader(p)), nil}, t}.expect("OK", 0)
		var packed strings.Builder
		w, _ := flate.NewWriter(&packed, 1)
		io.WriteString(w, pub("m")+"SUB t c\nRDY 1\n")
		w.Flush()
		p.send(packed.String())
		inflated.expect("OK", 0).expect("OK", 0).expect("m", 0)
	})
}

func TestNoOutputBufferTimeoutStrandsNoMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		s.cfg.OutputBufferTimeout = 250 * time.Millisecond
		p := connect(t, s, "").negotiate(`"output_buffer_timeout":-1`, `"output_buffer_size":16384,"output_buffer_timeout":0,`)
		p.send("SUB t c\nRDY 100\n").expect("OK", 0)
		producer := connect(t, s, "")
		for range 2 * gatherBurst { // enough that some are gathered
			producer.send(pub("m")).expect("OK", 0)
			if sent := time.Now(); p.next() != "m" || time.Since(sent) > gatherTime {
				t.Fatalf("no message after %v", time.Since(sent))
			}
		}
	})
}

func TestSampleRateThinsDeliveries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		p := connect(t, s, "MPUB t\n"+nsqtest.Sized(nsqtest.MPUB(nsqtest.Bodies("m", 2000)...))).expect("OK", 0)
		p.send(identify(`"sample_rate":20`)).expect("OK", 0).send("SUB t c\n").expect("OK", 0).send("RDY 2500\n")
		got := 0
		for strings.HasPrefix(p.next(), "m-") { // until the heartbeat
			got++
		}
		// The bounds are more than eight standard deviations from 400.
		if c := s.broker.Stats(broker.Filter{})[0].Channels[0]; got < 250 || got > 550 || c.Depth != 0 || c.InFlightCount != int64(got) {
			t.Errorf("got %d of 2000, and the channel is %+v", got, c)
		}
	})
}

func TestAHandshakeHasFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, trust := tlsServer(t)
		late := connect(t, s, identify(`"feature_negotiation":true,"tls_v1":true,"heartbeat_interval":1000`)) // in one read with the magic
		late.next()
		time.Sleep(5*time.Second - time.Millisecond)
		late = peer{tls.Client(late.Conn, trust), t}.expect("OK", 0)
		time.Sleep(time.Second / 2)
		late.send(pub("m")).expect("OK", 0)

		mute, began := connect(t, s, "").negotiate(`"tls_v1":true`, `"tls_v1":true`), time.Now()
		rest, _ := io.ReadAll(mute)
		if time.Since(began) != 5*time.Second || !strings.Contains(string(rest), "E_IDENTIFY_FAILED IDENTIFY failed ") {
			t.Errorf("closed after %v, with %q", time.Since(began), rest)
		}
	})
}
