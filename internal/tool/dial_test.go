package tool

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"testing"

	"github.com/nsqio/go-nsq"

	"nsq/internal/certtest"
	"nsq/internal/nsqtest"
	"nsq/nsqd"
)

func TestDialInsistsOnTLS(t *testing.T) {
	ca := certtest.NewCA(t)
	cert := ca.Issue("nsqd")
	identities := nsqtest.WriteFile(t, nsqtest.Identity("me", "right", ".*", `permissions = ["publish"]`))
	for _, tt := range []struct {
		name, cert, key, authFile, secret string
		want                              error
	}{
		{name: "plain", want: errNoTLS},
		// Had this secret been sent, the error would be its refusal.
		{name: "plain with auth", authFile: identities, secret: "wrong", want: errNoTLS},
		{name: "TLS with auth", cert: cert.CertFile, key: cert.KeyFile, authFile: identities, secret: "right"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			opts := nsqd.NewOptions()
			opts.TCPAddress, opts.HTTPAddress, opts.HTTPSAddress = "127.0.0.1:0", "", ""
			opts.DataPath, opts.LogOutput = t.TempDir(), io.Discard
			opts.TLSCert, opts.TLSKey, opts.AuthFile = tt.cert, tt.key, tt.authFile
			node, err := nsqd.New(opts)
			if err != nil {
				t.Fatal(err)
			}
			ctx, stop := context.WithCancel(t.Context())
			stopped := make(chan error)
			go func() { stopped <- node.Run(ctx) }()
			defer func() { stop(); <-stopped }()

			config := nsq.NewConfig()
			config.TlsV1, config.TlsConfig, config.AuthSecret = true, &tls.Config{RootCAs: ca.Pool}, tt.secret
			conn, err := Dial(ctx, node.TCPAddr().String(), config, QuietDelegate{})
			if !errors.Is(err, tt.want) {
				t.Errorf("got %v, want %v", err, tt.want)
			}
			if err == nil {
				conn.Close()
			}
		})
	}
}
