package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nsq/internal/certtest"
	"nsq/internal/config/configtest"
	"nsq/internal/proctest"
	"nsq/internal/version"
	"nsq/nsqadmin"
)

func TestContribNsqadminExample(t *testing.T) {
	t.Parallel()
	configtest.CheckExample(t, filepath.Join(repoRoot, "contrib/nsqadmin.cfg.example"), nsqadmin.NewOptions())
}

func TestContribUsesOnlyMetricsThatAreServed(t *testing.T) {
	t.Parallel()
	cert := certtest.NewCA(t).Issue("nsqd")
	lookupd := proctest.Start(t, "nsqlookupd", "--tcp-address=127.0.0.1:0", "--http-address=127.0.0.1:0", "--broadcast-address=127.0.0.1")
	node := nsqdStart(t, "--tls-cert="+cert.CertFile, "--tls-key="+cert.KeyFile, "--lookupd-tcp-address="+lookupd.Addr("TCP"))
	node.Create("orders", "billing")
	var served string
	proctest.Eventually(t, "the lookupd to be in the metrics", func() bool {
		served = node.Must("GET /metrics", "")
		return strings.Contains(served, lookupd.Addr("TCP"))
	})

	for path, text := range repoFiles(t, "contrib/prometheus/alerts.yaml", "contrib/grafana/*.json") {
		names := regexp.MustCompile(`\bnsq_\w+`).FindAllString(text, -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", path)
		}
		for _, name := range names {
			if !strings.Contains(served, "\n"+name+" ") && !strings.Contains(served, "\n"+name+"{") {
				t.Errorf("%s uses %s, which nsqd does not serve", path, name)
			}
		}
	}
}

func TestContribOptionsAreAccepted(t *testing.T) {
	t.Parallel()
	var commands [][]string
	for path := range repoFiles(t, "contrib/systemd/*.cfg") {
		commands = append(commands, []string{strings.TrimSuffix(filepath.Base(path), ".cfg"), "--config=" + filepath.Join(repoRoot, path)})
	}
	command := regexp.MustCompile(`command:\n((?: +- \S+\n)+)`)
	for _, text := range repoFiles(t, "contrib/docker/compose.yaml", "contrib/kubernetes/nsq*.yaml") {
		for _, list := range command.FindAllStringSubmatch(text, -1) {
			commands = append(commands, strings.Fields(strings.ReplaceAll(list[1], " - ", " ")))
		}
	}
	if want := 3 * 3; len(commands) != want {
		t.Fatalf("found %d commands, want one for each daemon in each of three set-ups: %q", len(commands), commands)
	}

	checks := map[string]*proctest.Process{}
	for _, words := range commands {
		args := append(words[1:], "--check-config")
		if words[0] == "nsqd" {
			args = append(args, "--data-path="+t.TempDir())
		}
		checks[strings.Join(words, " ")] = proctest.Start(t, words[0], args...)
	}
	for command, p := range checks {
		if code := p.Wait(); code != 0 || p.Log() != "" {
			t.Errorf("%s: exit code %d\n%s", command, code, p.Log())
		}
	}
}

func TestContribAndManualNameThisRelease(t *testing.T) {
	t.Parallel()
	for path, text := range repoFiles(t, "docs/changelog.md", "docs/install.md", "contrib/docker/Dockerfile", "contrib/kubernetes/kustomization.yaml") {
		if !strings.Contains(text, version.Release) {
			t.Errorf("%s does not name release %s", path, version.Release)
		}
	}
}
