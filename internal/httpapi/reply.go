package httpapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// An Error is a refusal as a client sees it: {"message":"<CODE>"}, with a
// "detail" if there is one.
type Error struct {
	Status int    `json:"-"`
	Code   string `json:"message"`
	Detail string `json:"detail,omitempty"`
}

// NewError returns an error without detail.
func NewError(status int, code string) *Error { return &Error{Status: status, Code: code} }

// BadRequest returns an error of status 400.
func BadRequest(code string) *Error { return NewError(http.StatusBadRequest, code) }

func (e *Error) Error() string { return e.Code }

// Detailf returns a copy of e with one sentence for the person who reads it.
func (e *Error) Detailf(format string, args ...any) *Error {
	return &Error{e.Status, e.Code, fmt.Sprintf(format, args...)}
}

// Errors that the daemons share.
var (
	ErrInvalidRequest  = BadRequest("INVALID_REQUEST")
	ErrForbidden       = NewError(http.StatusForbidden, "FORBIDDEN")
	ErrTopicNotFound   = NewError(http.StatusNotFound, "TOPIC_NOT_FOUND")
	ErrChannelNotFound = NewError(http.StatusNotFound, "CHANNEL_NOT_FOUND")
	ErrInternal        = NewError(http.StatusInternalServerError, "INTERNAL_ERROR")

	errMethod   = NewError(http.StatusMethodNotAllowed, "METHOD_NOT_ALLOWED")
	errNotFound = NewError(http.StatusNotFound, "NOT_FOUND")
)

// Header values are shared by all replies, to save allocations; nothing may
// change them in place.
var (
	jsonType = []string{"application/json; charset=utf-8"}
	textType = []string{"text/plain; charset=utf-8"}
	nsqType  = []string{"nsq; version=1.0"}
)

// nsqTypeHeader tells go-nsq that a reply has no envelope around it.
const nsqTypeHeader = "X-Nsq-Content-Type"

// The functions below that return an error do so to end a Handler. They ignore
// a failed write, since the client that it concerns is gone.

// JSON replies 200 with v, compact and without a final newline.
func JSON(w http.ResponseWriter, v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return RawJSON(w, http.StatusOK, body)
}

// RawJSON replies with JSON that is already encoded.
func RawJSON(w http.ResponseWriter, status int, body []byte) error {
	h := w.Header()
	h["Content-Type"], h[nsqTypeHeader] = jsonType, nsqType
	h["Content-Length"] = []string{strconv.Itoa(len(body))} // or a long body is chunked
	w.WriteHeader(status)
	w.Write(body)
	return nil
}

// Text replies 200 with text.
func Text(w http.ResponseWriter, text string) error {
	w.Header()[nsqTypeHeader] = nsqType
	return Plain(w, http.StatusOK, text)
}

// Plain replies with text but without NSQ's header, as /ping and /debug do.
func Plain(w http.ResponseWriter, status int, text string) error {
	w.Header()["Content-Type"] = textType
	w.WriteHeader(status)
	io.WriteString(w, text)
	return nil
}

// Empty replies 200 without a body.
func Empty(w http.ResponseWriter) error {
	w.Header()[nsqTypeHeader] = nsqType
	w.WriteHeader(http.StatusOK)
	return nil
}

// writeError sends e. A Handler returns its error instead.
func writeError(w http.ResponseWriter, e *Error) {
	body, _ := json.Marshal(e) // strings always encode
	RawJSON(w, e.Status, body)
}
