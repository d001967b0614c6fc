package express

import (
	"bytes"
	"errors"
	"strconv"
)

var (
	errIncomplete = errors.New("more bytes are needed")
	errUnusual    = errors.New("the request is for net/http")
)

// A head is a request's line and headers. Its slices point into the input.
type head struct {
	path                       string
	query, host, authorization []byte
	size, bodySize             int
}

// parseHead accepts only this form, in which nothing is open to interpretation:
//
//	POST /pub?<query> HTTP/1.1     or /mpub
//	Host: <host>                   once
//	Content-Length: <digits>       once
//	Authorization: <text>          at most once
//	Connection: keep-alive         optional
//	User-Agent, Accept, Accept-Encoding and Content-Type, which no publish reads
//
// in any order, in printable ASCII, with CRLF after each line. A browser's
// requests have other headers, so they all meet the cross-origin check whole.
func parseHead(input []byte) (h head, err error) {
	line, rest, err := cutLine(input)
	if err != nil {
		return h, err
	}
	line, isPost := bytes.CutPrefix(line, []byte("POST "))
	line, isHTTP11 := bytes.CutSuffix(line, []byte(" HTTP/1.1"))
	path, query, _ := bytes.Cut(line, []byte("?"))
	switch string(path) {
	case "/pub":
		h.path = "/pub"
	case "/mpub":
		h.path = "/mpub"
	}
	if !isPost || !isHTTP11 || h.path == "" || bytes.ContainsRune(query, ' ') {
		return h, errUnusual
	}

	for h.query, h.bodySize = query, -1; ; {
		if line, rest, err = cutLine(rest); err != nil {
			return h, err
		}
		if len(line) == 0 && h.host != nil && h.bodySize >= 0 {
			h.size = len(input) - len(rest)
			return h, nil
		}
		if !h.addHeader(line) {
			return h, errUnusual
		}
	}
}

func cutLine(input []byte) (line, rest []byte, err error) {
	for i, c := range input {
		switch {
		case ' ' <= c && c <= '~':
		case c == '\r' && i+1 == len(input):
		case c == '\r' && input[i+1] == '\n':
			return input[:i], input[i+2:], nil
		default:
			return nil, nil, errUnusual
		}
	}
	return nil, nil, errIncomplete
}

func (h *head) addHeader(line []byte) (ok bool) {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.Trim(value, " ")
	is := func(want string) bool { return len(name) == len(want) && bytes.EqualFold(name, []byte(want)) }
	switch {
	case len(value) == 0:
		return false
	case is("Host"):
		ok, h.host = h.host == nil && !bytes.ContainsFunc(value, isOddInHost), value
	case is("Authorization"):
		ok, h.authorization = h.authorization == nil, value
	case is("Content-Length"):
		size, err := strconv.ParseUint(string(value), 10, 24)
		ok, h.bodySize = h.bodySize < 0 && err == nil, int(size)
	case is("Connection"):
		ok = bytes.EqualFold(value, []byte("keep-alive"))
	default:
		ok = is("User-Agent") || is("Accept") || is("Accept-Encoding") || is("Content-Type")
	}
	return ok
}

func isOddInHost(c rune) bool {
	switch c {
	case '.', '-', '_', ':', '[', ']':
		return false
	}
	return !('a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9')
}
