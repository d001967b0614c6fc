package nsqadmin

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
}

// As in NSQ 1.3, "deflate" is the bare stream, without zlib's wrapper. Only a bad level makes these fail.
var encoders = map[string]*sync.Pool{
	"gzip":    {New: func() any { w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed); return w }},
	"deflate": {New: func() any { w, _ := flate.NewWriter(nil, flate.BestSpeed); return w }},
}

// compressed encodes h's replies with the first coding in Accept-Encoding that we have.
func compressed(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Vary", "Accept-Encoding")
		coding := firstCoding(r.Header.Get("Accept-Encoding"))
		r.Header.Del("Accept-Encoding") // or /metrics would compress itself too
		if coding == "" {
			h.ServeHTTP(w, r)
			return
		}
		cw := &compressingWriter{ResponseWriter: w, coding: coding}
		h.ServeHTTP(cw, r)
		if cw.encoder != nil {
			cw.encoder.Close()
			encoders[coding].Put(cw.encoder)
		}
	})
}

func firstCoding(accepted string) string {
	for item := range strings.SplitSeq(strings.ToLower(accepted), ",") {
		coding, weight, _ := strings.Cut(strings.ReplaceAll(item, " ", ""), ";q=")
		if q, err := strconv.ParseFloat(weight, 64); encoders[coding] != nil && (err != nil || q > 0) {
			return coding
		}
	}
	return ""
}

type compressingWriter struct {
	http.ResponseWriter
	coding  string
	encoder encoder // set once the header is written, if there can be a body
}

func (w *compressingWriter) WriteHeader(status int) {
	if status != http.StatusNotModified {
		w.Header().Del("Content-Length")
		w.Header().Set("Content-Encoding", w.coding)
		w.encoder = encoders[w.coding].Get().(encoder)
		w.encoder.Reset(w.ResponseWriter)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *compressingWriter) Write(p []byte) (int, error) {
	if w.encoder == nil {
		w.WriteHeader(http.StatusOK)
	}
	return w.encoder.Write(p)
}
