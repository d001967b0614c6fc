// Package version names the release that every program reports.
package version

import (
	"fmt"
	"runtime"
)

// Release is this project's own release number.
const Release = "0.1.0"

// Number is the version on the wire: valid semver at NSQ 1.3's protocol level,
// with our release as build metadata.
const Number = "1.3.0+" + Release

// Banner returns the line that a daemon prints for --version and logs at start.
func Banner(program string) string {
	return fmt.Sprintf("%s v%s (built w/%s)", program, Number, runtime.Version())
}
