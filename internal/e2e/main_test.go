package e2e

import (
	"testing"

	"nsq/internal/proctest"
)

func TestMain(m *testing.M) { proctest.Main(m) }
