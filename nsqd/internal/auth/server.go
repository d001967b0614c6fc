package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"nsq/internal/httpapi"
)

const maxTTLSeconds = math.MaxInt32 // keeps a time.Duration from overflowing

func serverURL(address string) (*url.URL, bool) {
	if !strings.Contains(address, "://") {
		address = "http://" + address + "/auth"
	}
	u, err := url.Parse(address)
	return u, err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// askServers returns the first valid answer, starting at a random server.
func (a *Authority) askServers(ctx context.Context, peer Peer, secret string) (*rights, error) {
	if len(a.servers) == 0 {
		a.log.Warn("AUTH: secret is not in the auth file", "peer", peer.IP)
		return nil, ErrFailed
	}
	first := rand.IntN(len(a.servers))
	for i := range a.servers {
		server := a.servers[(first+i)%len(a.servers)]
		r, err := a.ask(ctx, *server, peer, secret)
		if err == nil {
			return r, nil
		}
		if ctx.Err() != nil {
			break
		}
		a.log.Warn("AUTH: server did not accept a secret", "server", server.Host, "peer", peer.IP, "err", describe(err, secret))
	}
	return nil, ErrFailed
}

func (a *Authority) ask(ctx context.Context, server url.URL, peer Peer, secret string) (*rights, error) {
	params := url.Values{
		"common_name": {peer.CommonName},
		"remote_ip":   {peer.IP},
		"secret":      {secret},
		"tls":         {strconv.FormatBool(peer.TLS)},
	}
	var req httpapi.Request
	if a.cfg.Method == "post" {
		req.Method = http.MethodPost
		req.Body, _ = json.Marshal(params) // strings always encode
	} else {
		query := server.Query()
		maps.Copy(query, params)
		server.RawQuery = query.Encode()
	}
	req.URL = server.String()
	body, err := a.cfg.Client.Do(ctx, req)
	if err != nil {
		return nil, err
	}
	return parseAnswer(body)
}

func parseAnswer(body []byte) (*rights, error) {
	var answer struct {
		TTL      int64       `json:"ttl"`
		Identity string      `json:"identity"`
		URL      string      `json:"identity_url"`
		Grants   []grantSpec `json:"authorizations"`
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, err
	}
	if answer.TTL <= 0 {
		return nil, fmt.Errorf("ttl: %d is not a positive number of seconds", answer.TTL)
	}
	r, err := newRights(answer.Identity, answer.URL, answer.Grants)
	if err != nil {
		return nil, err
	}
	r.expires = time.Now().Add(time.Duration(min(answer.TTL, maxTTLSeconds)) * time.Second)
	return r, nil
}

// describe words a failure for the log. A server may echo the request, in an
// error page or in a reply that is not HTTP, and so the secret.
func describe(err error, secret string) string {
	if refusal, ok := errors.AsType[*httpapi.StatusError](err); ok {
		return fmt.Sprintf("status %d", refusal.Status)
	}
	const hidden = "<secret>"
	quoted := strconv.Quote(secret)
	return strings.NewReplacer(url.QueryEscape(secret), hidden, quoted[1:len(quoted)-1], hidden, secret, hidden).Replace(err.Error())
}
