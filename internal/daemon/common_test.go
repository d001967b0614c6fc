package daemon

import (
	"testing"

	"nsq/internal/logging"
)

func TestSetLog(t *testing.T) {
	c := NewCommon("nsqd")
	if err := c.SetLog("warn", "json"); err != nil || c.LogLevel != logging.Warn || c.LogFormat != logging.JSON {
		t.Errorf("got %v, %v, %v", c.LogLevel, c.LogFormat, err)
	}
	if c.SetLog("loud", "json") == nil || c.SetLog("warn", "xml") == nil {
		t.Error("an unknown name was accepted")
	}
}
