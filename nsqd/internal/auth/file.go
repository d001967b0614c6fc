package auth

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"

	"nsq/internal/config"
)

// An identitySpec is one table of the auth file:
//
//	[[identity]]
//	name = "billing"
//	secret_sha256 = "2bb80d53…" # printf %s "$secret" | sha256sum
//
//	[[identity.grant]]
//	topic = "^orders$"
//	channels = [".*"]
//	permissions = ["subscribe", "publish"]
//	admin = true
type identitySpec struct {
	Name   string      `toml:"name"`
	URL    string      `toml:"url"`
	Digest string      `toml:"secret_sha256"`
	Grants []grantSpec `toml:"grant"`
}

type digest = [sha256.Size]byte

// identities are the file's. Since they are found by digest, the time that a
// lookup takes tells nothing about a secret.
type identities map[digest]*rights

func (ids *identities) find(d digest) *rights {
	if ids == nil {
		return nil
	}
	return (*ids)[d]
}

func readFile(path string) (identities, error) {
	var file struct {
		Identities []identitySpec `toml:"identity"`
	}
	if err := config.DecodeFile(path, &file); err != nil {
		// The parser quotes what it trips over, which may be a secret put here by mistake.
		if bad, ok := errors.AsType[toml.ParseError](err); ok && strings.Contains(bad.LastKey, "secret") {
			return nil, fmt.Errorf("line %d: not valid TOML at or after %s", bad.Position.Line, bad.LastKey)
		}
		return nil, err
	}
	ids := make(identities)
	for i, spec := range file.Identities {
		if err := ids.add(spec); err != nil {
			return nil, fmt.Errorf("identity %d (%q): %w", i+1, spec.Name, err)
		}
	}
	return ids, nil
}

func (ids identities) add(spec identitySpec) error {
	if spec.Name == "" {
		return errors.New("name: missing")
	}
	d, err := hex.DecodeString(spec.Digest)
	if err != nil || len(d) != sha256.Size {
		return errors.New("secret_sha256: want the secret's SHA-256 as 64 hexadecimal digits")
	}
	if other := ids[digest(d)]; other != nil {
		return fmt.Errorf("secret_sha256: the same as that of %q", other.identity.Name)
	}
	for i, g := range spec.Grants {
		if err := g.checkComplete(); err != nil {
			return fmt.Errorf("grant %d: %w", i+1, err)
		}
	}
	ids[digest(d)], err = newRights(spec.Name, spec.URL, spec.Grants)
	return err
}

// checkComplete refuses a forgotten key, which would silently allow every topic
// or nothing at all. An auth server is not held to this.
func (s grantSpec) checkComplete() error {
	switch {
	case s.Topic == "":
		return errors.New(`topic: missing (".*" is every topic)`)
	case len(s.Channels) == 0:
		return errors.New(`channels: missing ([".*"] is every channel and the topic itself)`)
	case len(s.Permissions) == 0 && !s.Admin:
		return errors.New("permissions: missing, and admin is not true")
	}
	return nil
}
