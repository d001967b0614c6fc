package policy

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"nsq/nsqd/internal/broker"
)

func TestParseJSON(t *testing.T) {
	got, err := ParseJSON([]byte("\uFEFF{\r\n\"max_attempts\":5,\"ttl\":\"1h\",\"max_depth\":9,\"overflow\":\"drop_oldest\"\r\n}\r\n"), ForChannel)
	if want := (broker.Policy{MaxAttempts: 5, TTL: time.Hour, MaxDepth: 9, DropOldest: true}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{
		``:                           "one JSON object",
		`null`:                       "one JSON object",
		`{} {}`:                      "one JSON object",
		`{"max_atempts":1}`:          `unknown field "max_atempts"`,
		`{"max_attempts":"1"}`:       "max_attempts must be of type",
		`{"max_attempts":65536}`:     "max_attempts is 65536",
		`{"ttl":60}`:                 "ttl must be of type string, not number",
		`{"ttl":"7d"}`:               `ttl is "7d"`,
		`{"ttl":"-1s"}`:              `ttl is "-1s"`,
		`{"max_depth":-1}`:           "max_depth is -1",
		`{"overflow":"drop"}`:        `overflow is "drop"`,
		`{"overflow":"drop_oldest"}`: "overflow has no effect without max_depth",
	} {
		if _, err := ParseJSON([]byte(text), ForChannel); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestCompileNamesTheTableAndTheKey(t *testing.T) {
	for want, bad := range map[string]Table{
		"topic: ":                      {Topic: "("},
		"channel: ":                    {Channel: new("*")},
		"max_attempts is for channels": {Limits: Limits{MaxAttempts: 1}},
	} {
		if _, err := Compile([]Table{{}, bad}); err == nil || !strings.HasPrefix(err.Error(), "[[policy]] number 2: "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// FuzzParseJSON checks that whatever is accepted can be shown and sent back.
func FuzzParseJSON(f *testing.F) {
	f.Add([]byte(`{"max_attempts":5,"ttl":"1.5h","max_depth":9,"overflow":"refuse","source":"stored"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := ParseJSON(data, ForChannel)
		if err != nil {
			return
		}
		shown, _ := json.Marshal(NewReport(p, "stored"))
		if again, err := ParseJSON(shown, ForChannel); again != p || err != nil {
			t.Errorf("%+v is shown as %s, which gives %+v, %v", p, shown, again, err)
		}
	})
}
