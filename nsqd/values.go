package nsqd

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A TLSRequirement is the value of --tls-required. Its number is what /config
// reports.
type TLSRequirement int

// Where plain text is refused.
const (
	TLSOptional TLSRequirement = iota
	TLSRequiredExceptHTTP
	TLSRequired
)

const tcpHTTPS = "tcp-https"

// IsBoolFlag lets the flag stand alone, meaning true.
func (*TLSRequirement) IsBoolFlag() bool { return true }

func (r TLSRequirement) String() string {
	if r == TLSRequiredExceptHTTP {
		return tcpHTTPS
	}
	return strconv.FormatBool(r == TLSRequired)
}

// UnmarshalText reads a boolean or "tcp-https".
func (r *TLSRequirement) UnmarshalText(text []byte) error {
	word := strings.ToLower(string(text))
	required, err := strconv.ParseBool(word)
	switch {
	case word == tcpHTTPS:
		*r = TLSRequiredExceptHTTP
	case err != nil:
		return errors.New("want true, false or " + tcpHTTPS)
	case required:
		*r = TLSRequired
	default:
		*r = TLSOptional
	}
	return nil
}

// A TLSVersion is the value of --tls-min-version: one of crypto/tls's versions.
type TLSVersion uint16

func (v TLSVersion) String() string { return fmt.Sprintf("tls1.%d", v-tls.VersionTLS10) }

// UnmarshalText reads tls1.0 to tls1.3 in any case. Nothing means tls1.2.
func (v *TLSVersion) UnmarshalText(text []byte) error {
	for known := TLSVersion(tls.VersionTLS10); known <= tls.VersionTLS13; known++ {
		if strings.EqualFold(string(text), known.String()) || len(text) == 0 && known == tls.VersionTLS12 {
			*v = known
			return nil
		}
	}
	return errors.New("want tls1.0, tls1.1, tls1.2 or tls1.3")
}

// A SigtermAction is the value of --sigterm. The package handles no signal
// itself; this tells the program whether to call [Node.Drain].
type SigtermAction string

// What SIGTERM can do.
const (
	SigtermStop  SigtermAction = "stop"
	SigtermDrain SigtermAction = "drain"
)

// UnmarshalText reads an action's name in any case.
func (a *SigtermAction) UnmarshalText(text []byte) error {
	action := SigtermAction(strings.ToLower(string(text)))
	if action != SigtermStop && action != SigtermDrain {
		return errors.New("want stop or drain")
	}
	*a = action
	return nil
}
