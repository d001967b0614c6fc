package consume

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"nsq/internal/httpapi"
	"nsq/internal/logging"
)

// minPollGap is the shortest time between polls that come ahead of the interval,
// so that a node that drops each connection causes no storm of lookups.
const minPollGap = time.Second

// discover polls the lookupds, and connects to each node that they name.
func (c *consumer) discover(ctx context.Context) {
	config := c.opts.Config
	client := httpapi.NewClient(httpapi.ClientConfig{RequestTimeout: config.LookupdPollTimeout})
	defer client.Close()

	// Jitter spreads out the polls of tools that were started together.
	wait := time.Duration(float64(config.LookupdPollInterval) * (1 + rand.Float64()*config.LookupdPollJitter))
	for retry := minPollGap; ctx.Err() == nil; wait = config.LookupdPollInterval {
		polled := time.Now()
		for _, lookupd := range *c.opts.Lookupds { // one that hangs delays no other
			c.workers.Go(func() { c.poll(ctx, client, lookupd) })
		}
		if c.awaitPoll(ctx, wait, retry) {
			retry = minPollGap
			sleep(ctx, min(minPollGap, wait)-time.Since(polled))
		} else if retry < wait {
			retry *= 2
		}
	}
}

// awaitPoll waits for the interval, or only for retry if there is no source by
// then. It returns early, and true, when a source is lost.
func (c *consumer) awaitPoll(ctx context.Context, interval, retry time.Duration) (lost bool) {
	for due, soon := time.After(interval), time.After(retry); ; {
		select {
		case <-soon:
			c.mu.Lock()
			alone := len(c.sources) == 0
			c.mu.Unlock()
			if alone {
				return false
			}
		case <-c.lost:
			return true
		case <-due:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// found connects to a discovered node, unless that is done or under way.
func (c *consumer) found(ctx context.Context, addr string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known[addr] {
		return
	}
	c.known[addr] = true
	c.workers.Go(func() {
		served := c.visit(ctx, addr)
		c.mu.Lock()
		delete(c.known, addr)
		c.mu.Unlock()
		if served {
			select {
			case c.lost <- struct{}{}:
			default:
			}
		}
	})
}

// poll asks one lookupd where the topic is.
func (c *consumer) poll(ctx context.Context, client *httpapi.Client, lookupd string) {
	addrs, err := c.lookup(ctx, client, lookupd)
	if err != nil && ctx.Err() == nil {
		c.log.Warn("lookup failed", "nsqlookupd", logging.HidePasswords(lookupd), "err", err)
	}
	for _, addr := range addrs {
		c.found(ctx, addr)
	}
}

func (c *consumer) lookup(ctx context.Context, client *httpapi.Client, lookupd string) (addrs []string, err error) {
	var req httpapi.Request
	if req.URL, err = lookupURL(lookupd, c.topic); err != nil {
		return nil, err
	}
	if config := c.opts.Config; config.AuthSecret != "" && config.LookupdAuthorization {
		req.Header = http.Header{"Authorization": {"Bearer " + config.AuthSecret}}
	}
	body, err := client.Do(ctx, req)
	if err != nil {
		return nil, err
	}
	var reply struct {
		Producers []struct {
			Host string `json:"broadcast_address"`
			Port int    `json:"tcp_port"`
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, err
	}
	for _, node := range reply.Producers {
		addrs = append(addrs, net.JoinHostPort(node.Host, strconv.Itoa(node.Port)))
	}
	return addrs, nil
}

// lookupURL accepts what go-nsq does: host:port, or a URL with a port, whose
// path if any replaces /lookup.
func lookupURL(lookupd, topic string) (string, error) {
	full := lookupd
	if !strings.Contains(full, "://") {
		full = "http://" + full
	}
	u, err := url.Parse(full)
	if err != nil || u.Port() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("%q is neither host:port nor an HTTP URL with a port", logging.HidePasswords(lookupd))
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = "/lookup"
	}
	query := u.Query()
	query.Set("topic", topic)
	u.RawQuery = query.Encode()
	return u.String(), nil
}
