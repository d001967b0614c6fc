package logging

import "regexp"

var password = regexp.MustCompile(`((?:^|://|[\s\[])[^/?#:\s]*):[^/?#\s]*@`)

// HidePasswords masks the password of each address in s, whether that is a URL
// or only user:password@host.
func HidePasswords(s string) string { return password.ReplaceAllString(s, "$1:xxxxx@") }
