package consume

import (
	"slices"
	"testing"
	"time"

	"github.com/nsqio/go-nsq"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// newFlow returns a flow over servers with the given highest RDY, and a
// function that gives their shares at a time after start.
func newFlow(maxInFlight int, limits ...int) (*flow, func(time.Duration) []int) {
	f := &flow{config: nsq.NewConfig(), maxInFlight: maxInFlight}
	for _, limit := range limits {
		f.join(&seat{limit: limit})
	}
	seats := slices.Clone(f.seats)
	return f, func(at time.Duration) (shares []int) {
		f.share(start.Add(at))
		for _, s := range seats {
			shares = append(shares, s.share)
		}
		return shares
	}
}

func wantShares(t *testing.T, got []int, want ...int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("shares %v, want %v", got, want)
	}
}

func TestMaxInFlightIsShared(t *testing.T) {
	f, shares := newFlow(200, 2500, 2500, 10)
	wantShares(t, shares(0), 66, 66, 10)
	f.leave(f.seats[2])
	wantShares(t, shares(0)[:2], 100, 100)

	_, shares = newFlow(0, 2500)
	wantShares(t, shares(0), 0)
}

func TestScarceRDYGoesRound(t *testing.T) {
	f, shares := newFlow(2, 2500, 2500, 2500)
	busy := f.seats[0]
	wantShares(t, shares(0), 1, 1, 0)
	busy.lastMessage, f.seats[1].lastMessage = start, start
	wantShares(t, shares(10*time.Second), 1, 1, 0)

	busy.lastMessage = start.Add(10 * time.Second)
	wantShares(t, shares(11*time.Second), 1, 0, 1) // the idle one yields

	busy.lastMessage = start.Add(30 * time.Second)
	f.seats[1].lastMessage = busy.lastMessage
	wantShares(t, shares(31*time.Second), 0, 1, 1) // and in the end the busy one too
}

func TestTurnsWithoutAMessageAreShort(t *testing.T) {
	f, shares := newFlow(1, 2500, 2500, 2500)
	wantShares(t, shares(0), 1, 0, 0)
	wantShares(t, shares(probeTurn-1), 1, 0, 0)
	wantShares(t, shares(probeTurn), 0, 1, 0)
	if !f.share(start.Add(2 * probeTurn)) {
		t.Error("no early call was asked for")
	}
	f.seats[0].lastMessage = start.Add(2 * probeTurn)
	wantShares(t, shares(time.Second), 0, 0, 1)
	if f.share(start.Add(time.Second)) {
		t.Error("an early call was asked for, though the turn has brought a message")
	}
}

func TestTrialBeginsWhereTheLastMessageCameFrom(t *testing.T) {
	f, shares := newFlow(300, 2500, 2500, 2500)
	wantShares(t, shares(0), 100, 100, 100)
	f.seats[2].lastMessage = start
	pause, _ := f.fail(start)
	wantShares(t, shares(0), 0, 0, 0)
	wantShares(t, shares(pause), 0, 0, 1)
}

func TestBackoff(t *testing.T) {
	f, shares := newFlow(200, 2500, 2500)
	wantShares(t, shares(0), 100, 100)

	var at time.Duration
	for _, want := range []time.Duration{2, 4, 8, 16, 32, 64, 120, 120} {
		pause, began := f.fail(start.Add(at))
		if !began || pause != want*time.Second {
			t.Fatalf("pause %v, want %ds", pause, want)
		}
		if _, again := f.fail(start.Add(at)); again || f.succeed(start.Add(at)) {
			t.Error("an outcome counted during the pause")
		}
		wantShares(t, shares(at+pause-1), 0, 0)
		at += pause
		if trial := shares(at); trial[0]+trial[1] != 1 {
			t.Errorf("shares %v, want one trial message", trial)
		}
	}

	successes := 1
	for !f.succeed(start.Add(at)) && successes < 100 {
		successes++
	}
	if successes != 7 {
		t.Errorf("recovered after %d successes, want one for each of the 7 steps", successes)
	}
	wantShares(t, shares(at), 100, 100)
}

func TestBackoffOptions(t *testing.T) {
	for _, option := range []string{"max_backoff_duration", "backoff_multiplier"} {
		f, shares := newFlow(200, 2500)
		if err := f.config.Set(option, "0s"); err != nil {
			t.Fatal(err)
		}
		f.fail(start)
		wantShares(t, shares(0), 200)
	}

	pauses := make(map[time.Duration]bool)
	for range 20 {
		f, _ := newFlow(200, 2500)
		if err := f.config.Set("backoff_strategy", "full_jitter"); err != nil {
			t.Fatal(err)
		}
		pause, _ := f.fail(start)
		if pauses[pause] = true; pause >= 2*time.Second {
			t.Errorf("jittered pause %v, want less than 2s", pause)
		}
	}
	if len(pauses) == 1 {
		t.Error("full_jitter always gave the same pause")
	}
}
