package wire

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"nsq/internal/protocol"
)

func scripted(r io.Reader, w io.Writer) *Conn {
	return &Conn{r: r, w: w, buf: make([]byte, minReadBuffer)}
}

func appendMessage(dst []byte, id int, body string) []byte {
	return protocol.AppendFrame(dst, protocol.FrameMessage, fmt.Sprintf("--time--\x00\x01%016x%s", id, body))
}

func TestMessagesSurviveAnySplit(t *testing.T) {
	bodies := []string{"a", strings.Repeat("b", minReadBuffer), "c", strings.Repeat("d", 2*maxReadBuffer), "e"}
	stream := protocol.AppendFrame(nil, protocol.FrameResponse, protocol.Heartbeat)
	want := "NOP\n"
	for id, body := range bodies {
		stream = appendMessage(stream, id, body)
		want += fmt.Sprintf("FIN %016x\n", id)
	}

	for _, split := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
		var sent strings.Builder
		c := scripted(split(bytes.NewReader(stream)), &sent)
		for next := 0; next < len(bodies); {
			messages, err := c.Receive()
			if err != nil {
				t.Fatal(err)
			}
			for _, m := range messages {
				if string(m.Body()) != bodies[next] || m.Attempts() != 1 {
					t.Fatalf("message %d is %.40q, attempt %d", next, m.Body(), m.Attempts())
				}
				c.Finish(m)
				next++
			}
		}
		if err := c.Flush(); err != nil || sent.String() != want {
			t.Errorf("sent %q, %v; want %q", sent.String(), err, want)
		}
	}
}

func TestBadRepliesAreErrors(t *testing.T) {
	for want, stream := range map[string][]byte{
		"nsqd answered E_INVALID": protocol.AppendFrame(nil, protocol.FrameError, "E_INVALID"),
		"in place of OK":          appendMessage(nil, 1, "body"),
		"is not nsqd":             []byte("HTTP/1.1 400 Bad Request\r\n"),
		"a frame of 4 bytes":      {0, 0, 0, 0},
		"EOF":                     {0, 0, 0, 6, 0},
	} {
		if _, err := scripted(bytes.NewReader(stream), io.Discard).Replies(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", stream, err, want)
		}
	}
}

func TestAFeatureThatIsNotGrantedIsAnError(t *testing.T) {
	reply := protocol.AppendFrame(nil, protocol.FrameResponse, `{"snappy":false}`)
	if err := scripted(bytes.NewReader(reply), io.Discard).negotiate(Options{Snappy: true}); err == nil || !strings.Contains(err.Error(), "asked for") {
		t.Errorf("got %v", err)
	}
}

func TestAnsweringAllocatesNothing(t *testing.T) {
	var stream []byte
	for id := range 1000 {
		stream = appendMessage(stream, id, "body")
	}
	r := bytes.NewReader(nil)
	c := scripted(r, io.Discard)
	allocs := testing.AllocsPerRun(100, func() {
		for r.Reset(stream); r.Len() > 0; {
			messages, err := c.Receive()
			if err != nil {
				t.Fatal(err)
			}
			for _, m := range messages {
				c.Finish(m)
				c.Requeue(m, time.Minute)
			}
			c.Flush()
		}
	})
	if allocs > 0 {
		t.Errorf("%v allocations for 1,000 messages", allocs)
	}
}

func TestHTTPRepliesOfEachKindShareAConnection(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("Authorization") != "Bearer s" || r.URL.Path != "/echo" {
			http.Error(w, "refused", http.StatusForbidden)
			return
		}
		w.Write(body)
	}))
	defer server.Close()
	c, err := DialHTTP(t.Context(), server.Listener.Addr().String(), Options{Secret: "s"})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()

	const chunked = 1 << 20
	for _, size := range []int{0, 2, chunked, 2} {
		body := bytes.Repeat([]byte("x"), size)
		if reply, err := c.Do("POST", "/echo", body); err != nil || !bytes.Equal(reply, body) {
			t.Errorf("%d bytes came back as %d, %v", size, len(reply), err)
		}
		if _, err := c.Do("GET", "/other", nil); err == nil || !strings.Contains(err.Error(), "403 Forbidden refused") {
			t.Errorf("got %v, want the status and body", err)
		}
	}
}
