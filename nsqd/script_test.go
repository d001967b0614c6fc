package nsqd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"nsq/internal/certtest"
	"nsq/internal/nsqtest"
	"nsq/internal/protocol"
)

// TestProtocolScripts plays the exchanges in testdata/protocol, whose README
// gives their syntax.
func TestProtocolScripts(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/protocol/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scripts")
	}
	cert := certtest.NewCA(t).Issue("nsqd")
	variables := strings.NewReplacer("$CERT", cert.CertFile, "$KEY", cert.KeyFile, "$AUTH", scriptAuthServer(t))
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			cases := strings.Split(string(text), "\n== ")
			_, flags, _ := strings.Cut(cases[0], "\nflags")
			n := start(t, strings.Fields(variables.Replace(flags))...)
			for i, c := range cases[1:] {
				name, steps, _ := strings.Cut(c, "\n")
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					p := player{t: t, node: n, topic: fmt.Sprint("topic", i), conns: make(map[string]*nsqtest.Conn)}
					p.play(steps)
				})
			}
		})
	}
}

// scriptAuthServer knows the secrets that auth.txt uses.
func scriptAuthServer(t *testing.T) string {
	const grant = `{"topic":"^topic","channels":["^$","^c$"],"permissions":["publish","subscribe"]}`
	var usedOnce sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch secret := r.FormValue("secret"); secret {
		case "good":
			fmt.Fprintf(w, `{"ttl":3600,"identity":"me","identity_url":"http://localhost/me","authorizations":[%s]}`, grant)
		case "powerless":
			fmt.Fprint(w, `{"ttl":3600,"identity":"me","authorizations":[]}`)
		case "once":
			if _, used := usedOnce.LoadOrStore(secret, true); !used {
				fmt.Fprintf(w, `{"ttl":1,"identity":"me","authorizations":[%s]}`, grant)
			}
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// A player runs one case of a script.
type player struct {
	t         *testing.T
	node      *node
	topic, id string
	current   string
	conns     map[string]*nsqtest.Conn
}

func (p *player) play(steps string) {
	for line := range strings.Lines(steps) {
		line = strings.NewReplacer("$T", p.topic, "$ID", p.id).Replace(strings.TrimSuffix(line, "\n"))
		if line != "" && line[0] != '#' {
			p.t.Log(line)
			verb, arg, _ := strings.Cut(line, " ")
			p.step(verb, strings.TrimLeft(arg, " "))
		}
	}
}

func (p *player) conn() *nsqtest.Conn {
	if p.conns[p.current] == nil {
		p.conns[p.current] = nsqtest.Dial(p.t, p.node.tcp)
	}
	return p.conns[p.current]
}

func (p *player) step(verb, arg string) {
	switch verb {
	case "on":
		p.current = arg
	case "connect":
		p.conns[p.current] = nsqtest.Connect(p.t, p.node.tcp)
	case "send":
		p.conn().Raw(arg + "\n")
	case "body":
		p.conn().Body(p.bytes(arg))
	case "raw":
		p.conn().Raw(p.bytes(arg))
	case "eof":
		p.conn().Conn.(interface{ CloseWrite() error }).CloseWrite()
	case "reply":
		p.expect(protocol.FrameResponse, arg)
	case "error":
		p.expect(protocol.FrameError, arg)
	case "fatal":
		p.expect(protocol.FrameError, arg)
		p.conn().Closed()
	case "closed":
		p.conn().Closed()
	case "message":
		m := p.conn().Message()
		if got := fmt.Sprint(m.Attempts, " ", m.Body); got != arg {
			p.t.Fatalf("got message %s", got)
		}
		p.id = m.ID
	case "http":
		words := append(strings.SplitN(arg, " ", 4), "")
		reply := p.node.Do(words[1]+" "+words[2], words[3])
		if strconv.Itoa(reply.Status) != words[0] {
			p.t.Fatalf("got %d %s", reply.Status, reply.Body)
		}
	default:
		p.t.Fatalf("unknown step %q", verb)
	}
}

func (p *player) expect(kind protocol.FrameType, pattern string) {
	gotKind, got := p.conn().Frame()
	re := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*") + "$")
	if gotKind != kind || !re.MatchString(got) {
		p.t.Fatalf("got frame %d %q", gotKind, got)
	}
}

var piece = regexp.MustCompile(`^(?:(-?\d+)|("(?:[^"\\]|\\.)*")(?:\*(\d+))?) *`)

// bytes returns the data that the argument of body or raw stands for.
func (p *player) bytes(arg string) (data string) {
	if !piece.MatchString(arg) {
		return arg
	}
	for arg != "" {
		m := piece.FindStringSubmatch(arg)
		if m == nil {
			p.t.Fatalf("cannot read %s", arg)
		}
		arg = arg[len(m[0]):]
		if n, err := strconv.Atoi(m[1]); err == nil {
			data += nsqtest.Int32(n)
			continue
		}
		text, err := strconv.Unquote(m[2])
		if err != nil {
			p.t.Fatalf("cannot read %s", m[2])
		}
		times, _ := strconv.Atoi(m[3])
		data += strings.Repeat(text, max(times, 1))
	}
	return data
}
