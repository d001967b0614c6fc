package report

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 900
	plotLeft   = 400
	plotWidth  = 430
	plotTop    = 64
	rowHeight  = 24
)

// chart draws each result's ratio as a bar from 1× on a logarithmic axis, with
// the range of its rounds and a mark at its target.
func chart(results []Result) string {
	lowest, highest := 0.5, 10.0
	for _, r := range results {
		low, high := r.ratioRange()
		lowest, highest = min(lowest, low), max(highest, high, r.Goal.Target)
	}
	x := func(ratio float64) float64 {
		return plotLeft + plotWidth*math.Log(ratio/lowest)/math.Log(highest/lowest)
	}
	bottom := plotTop + rowHeight*len(results)

	var svg strings.Builder
	put := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	put(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#1f2328">`, chartWidth, bottom+32)
	put(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	put(`<text x="16" y="26" font-size="16" font-weight="bold">Times better than %s</text>`, NSQ13)
	put(`<text x="16" y="46" fill="#59636e">Bars are medians, lines the range of the rounds, diamonds the targets. The axis is logarithmic.</text>`)

	for _, tick := range []float64{0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 50, 100, 1000, 10000} {
		if lowest <= tick && tick <= highest {
			put(`<path d="M%.1f %dV%d" stroke="#d1d9e0"/>`, x(tick), plotTop, bottom)
			put(`<text x="%.1f" y="%d" text-anchor="middle" fill="#59636e">%s</text>`, x(tick), bottom+18, times(tick))
		}
	}
	for i, r := range results {
		y, ratio := plotTop+rowHeight*i+rowHeight/2, r.Ratio()
		low, high := r.ratioRange()
		colour := "#4a90d9"
		if ratio < 1 {
			colour = "#d1495b"
		}
		put(`<text x="%d" y="%d" text-anchor="end">%s</text>`, plotLeft-10, y+4, html.EscapeString(strings.ReplaceAll(r.Title, "`", "")))
		put(`<path d="M%.1f %dH%.1f" stroke="%s" stroke-width="14"/>`, x(1), y, x(ratio), colour)
		put(`<path d="M%.1f %dH%.1f" stroke="#1f2328"/>`, x(low), y, x(high))
		if r.Goal.Target > 0 {
			put(`<path d="M%.1f %dl4 4-4 4-4-4z" fill="#f5b83d" stroke="#1f2328" stroke-width="0.5"/>`, x(r.Goal.Target), y-4)
		}
		put(`<text x="%.1f" y="%d" font-weight="bold">%s</text>`, x(max(1, high, r.Goal.Target))+8, y+4, times(ratio))
	}
	put(`</svg>`)
	return svg.String()
}
