package protocol

import "strings"

const (
	// MaxNameLength is the longest topic or channel name, suffix included.
	MaxNameLength = 64

	ephemeralSuffix = "#ephemeral"
)

// ValidName reports whether name can name a topic or a channel.
func ValidName(name string) bool {
	stem := strings.TrimSuffix(name, ephemeralSuffix)
	if stem == "" || len(name) > MaxNameLength {
		return false
	}
	for _, c := range []byte(stem) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
		case c == '.', c == '_', c == '-':
		default:
			return false
		}
	}
	return true
}

// Ephemeral reports whether the topic or channel of that name is not stored.
func Ephemeral(name string) bool {
	return strings.HasSuffix(name, ephemeralSuffix)
}
