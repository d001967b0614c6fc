package tool

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"nsq/internal/protocol"
)

// Strings defines a flag that may be repeated, and returns its values in order.
func (c *Command) Strings(name, usage string) *[]string {
	var values []string
	c.Func(name, usage+" (repeatable)", func(value string) error {
		values = append(values, value)
		return nil
	})
	return &values
}

// Distinct defines a flag like Strings, but keeps only the first of equal values.
func (c *Command) Distinct(name, usage string) *[]string {
	var values []string
	c.Func(name, usage+" (repeatable)", func(value string) error {
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
		return nil
	})
	return &values
}

// CheckName returns an error that names the flag unless its value is a valid
// topic or channel name.
func CheckName(flag, value string) error {
	if value == "" {
		return fmt.Errorf("--%s is required", flag)
	}
	if !protocol.ValidName(value) {
		return fmt.Errorf("--%s %q is not a valid name: use 1 to %d of a-z A-Z 0-9 . _ -, with an optional #ephemeral",
			flag, value, protocol.MaxNameLength)
	}
	return nil
}

// CheckAddresses returns an error that names the flag unless it has at least
// one value and each is host:port.
func CheckAddresses(flag string, values []string) error {
	if len(values) == 0 {
		return fmt.Errorf("--%s is required", flag)
	}
	for _, value := range values {
		if _, port, err := net.SplitHostPort(value); err != nil || port == "" || strings.Contains(value, "/") {
			return fmt.Errorf("--%s %q is not host:port", flag, value)
		}
	}
	return nil
}
