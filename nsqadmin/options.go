package nsqadmin

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"nsq/internal/daemon"
	"nsq/internal/httpapi"
	"nsq/internal/pemfile"
	"nsq/internal/resolve"
)

// Options are nsqadmin's flags. Start from [NewOptions].
type Options struct {
	daemon.Common

	HTTPAddress          string   `flag:"http-address" help:"host:port at which the UI and the API are served"`
	LookupdHTTPAddresses []string `flag:"lookupd-http-address" cfg:"nsqlookupd_http_addresses" help:"host:port or dns+host:port of a lookupd that knows the nodes"`
	NSQDHTTPAddresses    []string `flag:"nsqd-http-address" cfg:"nsqd_http_addresses" help:"host:port of a node, for a cluster without lookupds"`
	BasePath             string   `flag:"base-path" help:"path under which everything is served, for use behind a proxy"`

	AdminUsers               []string `flag:"admin-user" cfg:"admin_users" help:"user who may change things and read messages; with none, everyone may"`
	ACLHTTPHeader            string   `flag:"acl-http-header" help:"header in which a proxy names the user"`
	AllowConfigFromCIDR      string   `flag:"allow-config-from-cidr" help:"network whose peers may use /config; empty allows all"`
	NotificationHTTPEndpoint string   `flag:"notification-http-endpoint" help:"URL that is sent a POST for each action"`

	GraphiteURL         string        `flag:"graphite-url" help:"URL of a Graphite that has the nodes' statsd figures"`
	ProxyGraphite       bool          `flag:"proxy-graphite" help:"have browsers fetch graphs through nsqadmin"`
	StatsdPrefix        string        `flag:"statsd-prefix" help:"the nodes' --statsd-prefix"`
	StatsdCounterFormat string        `flag:"statsd-counter-format" help:"Graphite's name for a statsd counter, which replaces %s"`
	StatsdGaugeFormat   string        `flag:"statsd-gauge-format" help:"Graphite's name for a statsd gauge, which replaces %s"`
	StatsdInterval      time.Duration `flag:"statsd-interval" help:"the nodes' --statsd-interval"`

	HTTPClientConnectTimeout        time.Duration `flag:"http-client-connect-timeout" help:"limit on connecting to a node or a lookupd"`
	HTTPClientRequestTimeout        time.Duration `flag:"http-client-request-timeout" help:"limit on a whole request to a node or a lookupd"`
	HTTPClientTLSCert               string        `flag:"http-client-tls-cert" help:"PEM certificate to show to nodes that require TLS"`
	HTTPClientTLSKey                string        `flag:"http-client-tls-key" help:"PEM key of that certificate"`
	HTTPClientTLSRootCAFile         string        `flag:"http-client-tls-root-ca-file" help:"PEM roots that verify nodes and lookupds, instead of the system's"`
	HTTPClientTLSInsecureSkipVerify bool          `flag:"http-client-tls-insecure-skip-verify" help:"accept any certificate from a node or a lookupd"`

	DevStaticDir string `flag:"dev-static-dir" help:"directory to serve the UI's files from, while working on them"`
}

// NewOptions returns the defaults.
func NewOptions() *Options {
	return &Options{
		Common:                   daemon.NewCommon("nsqadmin"),
		HTTPAddress:              "0.0.0.0:4171",
		BasePath:                 "/",
		ACLHTTPHeader:            "X-Forwarded-User",
		AllowConfigFromCIDR:      "127.0.0.1/8",
		StatsdPrefix:             "nsq.%s",
		StatsdCounterFormat:      "stats.counters.%s.count",
		StatsdGaugeFormat:        "stats.gauges.%s",
		StatsdInterval:           time.Minute,
		HTTPClientConnectTimeout: 2 * time.Second,
		HTTPClientRequestTimeout: 5 * time.Second,
	}
}

// Check reports an option that cannot work. It opens no listener.
func (o *Options) Check() error {
	_, err := o.parse()
	return err
}

// parsed holds the options that are of use only in another form.
type parsed struct {
	basePath    string       // "" for the root, else like "/nsq"
	configPeers netip.Prefix // not valid if all are allowed
	graphite    *url.URL     // nil if there is none
	clusterTLS  *tls.Config
	outsideTLS  *tls.Config
}

var plainPath = regexp.MustCompile(`^[\w.~@/-]*$`)

func (o *Options) parse() (p parsed, err error) {
	switch {
	case (len(o.LookupdHTTPAddresses) == 0) == (len(o.NSQDHTTPAddresses) == 0):
		return p, errors.New("give either --lookupd-http-address or --nsqd-http-address")
	case o.HTTPClientConnectTimeout < 0 || o.HTTPClientRequestTimeout < 0:
		return p, errors.New("--http-client-connect-timeout and --http-client-request-timeout must not be negative")
	case o.GraphiteURL != "" && o.StatsdInterval < time.Second:
		return p, errors.New("--statsd-interval must be at least 1s")
	case !plainPath.MatchString(o.BasePath):
		return p, fmt.Errorf("--base-path %q may hold only letters, digits and _ . ~ @ / -", o.BasePath)
	}
	p.basePath = strings.TrimSuffix(path.Clean("/"+o.BasePath), "/")

	if o.AllowConfigFromCIDR != "" {
		if p.configPeers, err = netip.ParsePrefix(o.AllowConfigFromCIDR); err != nil {
			return p, fmt.Errorf("--allow-config-from-cidr %q is not a network such as 10.0.0.0/8", o.AllowConfigFromCIDR)
		}
	}
	if p.graphite, err = parseURL("graphite-url", o.GraphiteURL); err != nil {
		return p, err
	}
	if _, err = parseURL("notification-http-endpoint", o.NotificationHTTPEndpoint); err != nil {
		return p, err
	}
	if p.clusterTLS, p.outsideTLS, err = o.clientTLS(); err != nil {
		return p, err
	}
	return p, cmp.Or(
		daemon.CheckTCPAddress(o.HTTPAddress),
		httpapi.CheckOrigins(o.HTTPTrustedOrigins),
		checkAddresses("lookupd-http-address", o.LookupdHTTPAddresses, true),
		checkAddresses("nsqd-http-address", o.NSQDHTTPAddresses, false),
	)
}

// parseURL returns nil for "". Its error leaves out the URL, which may hold a password.
func parseURL(flag, value string) (*url.URL, error) {
	if value == "" {
		return nil, nil
	}
	u, err := url.Parse(value)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("--%s is not an http:// or https:// URL", flag)
	}
	return u, nil
}

// checkAddresses resolves each address but the dns+ ones, whose names may come and go.
func checkAddresses(flag string, addresses []string, allowDynamic bool) error {
	for _, address := range addresses {
		err := resolve.Check(address)
		if err == nil && !(allowDynamic && resolve.Dynamic(address)) {
			_, err = net.ResolveTCPAddr("tcp", address)
		}
		if err != nil {
			return fmt.Errorf("--%s: %w", flag, err)
		}
	}
	return nil
}

// clientTLS returns the settings for the cluster, and for the servers outside
// it. Those are always verified, and the root file only adds to the system's roots.
func (o *Options) clientTLS() (cluster, outside *tls.Config, err error) {
	certs, err := o.clientCertificates()
	if err != nil {
		return nil, nil, fmt.Errorf("--http-client-tls-cert and --http-client-tls-key: %w", err)
	}
	cluster = &tls.Config{Certificates: certs, InsecureSkipVerify: o.HTTPClientTLSInsecureSkipVerify}
	outside = &tls.Config{Certificates: certs}
	if o.HTTPClientTLSRootCAFile == "" {
		return cluster, outside, nil
	}
	roots, err := pemfile.Read(o.HTTPClientTLSRootCAFile)
	if err == nil {
		cluster.RootCAs, err = pemfile.Roots(o.HTTPClientTLSRootCAFile, roots)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("--http-client-tls-root-ca-file: %w", err)
	}
	system, _ := x509.SystemCertPool() // nil on a system without roots
	outside.RootCAs = cmp.Or(system, x509.NewCertPool())
	outside.RootCAs.AppendCertsFromPEM([]byte(roots))
	return cluster, outside, nil
}

func (o *Options) clientCertificates() ([]tls.Certificate, error) {
	if o.HTTPClientTLSCert == "" && o.HTTPClientTLSKey == "" {
		return nil, nil
	}
	if o.HTTPClientTLSCert == "" || o.HTTPClientTLSKey == "" {
		return nil, errors.New("they go together")
	}
	cert, certErr := pemfile.Read(o.HTTPClientTLSCert)
	key, keyErr := pemfile.Read(o.HTTPClientTLSKey)
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	return []tls.Certificate{pair}, cmp.Or(certErr, keyErr, err)
}

func (o *Options) newClient(secure *tls.Config) *httpapi.Client {
	return httpapi.NewClient(httpapi.ClientConfig{
		ConnectTimeout: o.HTTPClientConnectTimeout,
		RequestTimeout: o.HTTPClientRequestTimeout,
		TLS:            secure,
	})
}
