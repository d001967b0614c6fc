package tcp

import (
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"nsq/internal/nsqtest"
	"nsq/internal/protocol"
)

func TestCLSStopsDelivery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		closing := connect(t, s, "SUB t c\nRDY 10\n").expect("OK", 0).send("CLS\n").expect(protocol.CloseWait, 0).send("RDY 10\n")
		connect(t, s, pub("m")).expect("OK", 0)
		closing.expect(protocol.Heartbeat, defaultHeartbeat)
		connect(t, s, "SUB t c\n").expect("OK", 0).send("RDY 1\n").expect("m", 0)
	})
}

func TestSilenceOutsideABodyClosesWithNoFrame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := memoryServer(t)
		for _, unfinished := range []string{"", "PUB t"} {
			p := connect(t, s, identify(`"heartbeat_interval":2000`)).expect("OK", 0)
			time.Sleep(time.Second)
			p.send("NOP\n"+unfinished).expect(protocol.Heartbeat, time.Second).expect(protocol.Heartbeat, 2*time.Second)
			p.expect("closed", time.Second)
		}
	})
}

// wantPublishesRefused tries each way to publish to a topic.
func wantPublishesRefused(t *testing.T, s *Server, topic, reason string) {
	t.Helper()
	for name, rest := range map[string]string{
		"PUB":  "\n" + nsqtest.Sized("m"),
		"DPUB": " 1\n" + nsqtest.Sized("m"),
		"MPUB": "\n" + nsqtest.Sized(nsqtest.MPUB("m", "n")),
	} {
		want := "E_" + name + "_FAILED " + name + " failed " + reason
		if p := connect(t, s, name+" "+topic+rest); p.next() != want || p.next() != "closed" {
			t.Errorf("%s %s: want %s and a close", name, topic, want)
		}
	}
}

func TestAStoppedBrokerIsExiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := unclosedServer(t, newDisk().Start(), "/")
		defer s.Close()
		connect(t, s, pub("m")).expect("OK", 0)
		if err := s.broker.Close(); err != nil {
			t.Fatal(err)
		}
		for _, topic := range []string{"t", "new"} {
			wantPublishesRefused(t, s, topic, "exiting")
			connect(t, s, "SUB "+topic+" c\n").expect("E_SUB_FAILED SUB failed exiting", 0).expect("closed", 0)
		}
	})
}

func TestAFailingDiskIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := newDisk()
		s := newServer(t, disk.Start(), "/")
		connect(t, s, pub("m")).expect("OK", 0)
		disk.SetFault(func(op, _ string) error {
			if op == "write" {
				return syscall.EIO
			}
			return nil
		})
		reason := "DISK_ERROR: write: " + syscall.EIO.Error()
		wantPublishesRefused(t, s, "t", reason)
		connect(t, s, "SUB t c\n").expect("E_SUB_FAILED SUB failed "+reason, 0).expect("closed", 0)
	})
}
