package broker

import "testing"

func TestAScatteredListingGoesOnAtItsNext(t *testing.T) {
	const kept = maxListedRanges + 10
	n := startNode(t)
	c := n.subscribe("t", "c", 2*kept)
	n.publish("t", numbered("%d", 2*kept)...)
	var want, got []string
	for i, m := range c.take() {
		if i%2 == 0 {
			c.finish(m)
		} else {
			want = append(want, string(m.Body()))
		}
	}

	q := Query{State: InFlight, Limit: 2 * kept}
	for _, size := range []int{maxListedRanges, 10} {
		page, err := n.channel("t", "c").List(q)
		n.must(err)
		for _, m := range page.Messages {
			got = append(got, string(m.Body))
		}
		if q.After = page.Next; len(page.Messages) != size || (page.Next == 0) != (len(got) == kept) {
			t.Fatalf("a page has %d messages and next %d, want %d messages", len(page.Messages), page.Next, size)
		}
	}
	wantBodies(t, got, want)
}
