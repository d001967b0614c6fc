package daemon

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
)

func TestSignals(t *testing.T) {
	script := map[string]os.Signal{"HUP": syscall.SIGHUP, "INT": syscall.SIGINT, "TERM": syscall.SIGTERM}
	for steps, want := range map[string]string{
		"TERM":                "stop",
		"start INT":           "stop",
		"start HUP HUP":       "reload reload",
		"HUP start":           "reload",
		"start TERM HUP":      "terminate reload",
		"start TERM TERM":     "terminate stop",
		"start-bare HUP":      "",
		"start-bare HUP TERM": "stop",
	} {
		synctest.Test(t, func(t *testing.T) {
			var got []string
			note := func(event string) func() { return func() { got = append(got, event) } }
			signals, started := make(chan os.Signal), make(chan Service, 1)
			go func() {
				awaitStop(t.Context(), signals, started)
				if t.Context().Err() == nil {
					note("stop")()
				}
			}()
			for step := range strings.FieldsSeq(steps) {
				switch step {
				case "start":
					started <- Service{Reload: note("reload"), Terminate: note("terminate")}
				case "start-bare":
					started <- Service{}
				default:
					signals <- script[step]
				}
				synctest.Wait()
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s: got %v, want %s", steps, got, want)
			}
		})
	}
}
