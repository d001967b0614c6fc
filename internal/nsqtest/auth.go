package nsqtest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Identity returns the text of one identity of an auth file. It has one grant,
// on every channel of the topics that match; rights is that grant's last line.
func Identity(name, secret, topic, rights string) string {
	return fmt.Sprintf(`
[[identity]]
name = %q
secret_sha256 = "%x"
[[identity.grant]]
topic = %q
channels = [".*"]
%s
`, name, sha256.Sum256([]byte(secret)), topic, rights)
}

// WriteFile writes a file that lasts as long as the test, and returns its path.
func WriteFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	Rewrite(t, path, content)
	return path
}

// Rewrite replaces the contents of a file.
func Rewrite(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}
