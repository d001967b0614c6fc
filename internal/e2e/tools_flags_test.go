package e2e

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"nsq/internal/proctest"
)

func TestToolsExplainMistakesInOneLine(t *testing.T) {
	t.Parallel()
	expand := strings.NewReplacer("SOURCE", "--topic=t --nsqd-tcp-address=DOWN").Replace
	place := strings.NewReplacer("DOWN", toolsRefusingAddr(t), "DIR", t.TempDir()).Replace
	for _, tt := range []struct {
		command string
		code    int
		want    string
	}{
		{"nsq_tail", 1, "--topic is required"},
		{"nsq_tail --topic=t", 1, "--lookupd-http-address is required"},
		{"nsq_tail SOURCE --lookupd-http-address=DOWN", 1, "not both"},
		{"nsq_tail SOURCE --channel=a/b", 1, `--channel "a/b" is not a valid name`},
		{"nsq_tail --topic=t --lookupd-http-address=noport", 1, "neither host:port"},
		{"nsq_tail SOURCE", 1, "topic t at DOWN: cannot connect"},
		{"nsq_tail SOURCE -n=many", 2, "-n"},
		{"nsq_to_file SOURCE --output-dir=DIR", 1, "cannot connect"},
		{"nsq_to_file SOURCE --output-dir=DIR stray", 1, `unexpected argument "stray"`},
		{"nsq_to_file SOURCE --output-dir=DIR --topic-pattern=(", 1, "--topic-pattern"},
		{"nsq_to_file SOURCE --output-dir=DIR --topic-pattern=x", 1, "matches no --topic"},
		{"nsq_to_file SOURCE --output-dir=DIR --gzip --filename-format=log", 1, "needs <REV>"},
		{"nsq_to_file SOURCE --output-dir=DIR --gzip-level=0", 1, "--gzip-level"},
		{"nsq_to_file SOURCE --output-dir=DIR --log-level=loud", 1, "--log-level"},
		{"nsq_to_file SOURCE --output-dir=DIR --consumer-opt=nope,1", 2, "invalid option nope"},
		{"nsq_to_file --topic-pattern=. --nsqd-tcp-address=DOWN --output-dir=DIR", 1, "needs --lookupd-http-address"},
		{"nsq_to_http SOURCE", 1, "--get and --post"},
		{"nsq_to_http SOURCE --post=http://DOWN --sample=2", 1, "--sample"},
		{"nsq_to_nsq SOURCE", 1, "--destination-nsqd-tcp-address is required"},
		{"nsq_to_nsq SOURCE --destination-nsqd-tcp-address=DOWN --destination-topic=!", 1, "--destination-topic"},
		{"nsq_to_nsq SOURCE --destination-nsqd-tcp-address=DOWN --require-json-value=1", 1, "needs --require-json-field"},
		{"to_nsq --topic=t", 1, "--nsqd-tcp-address is required"},
		{`to_nsq SOURCE --delimiter=\n`, 1, "--delimiter must be one byte"},
		{"to_nsq SOURCE", 1, "record 1 (input offset 0) failed at DOWN: cannot connect"},
	} {
		args := strings.Fields(expand(tt.command))
		for i := range args {
			args[i] = place(args[i])
		}
		cmd := proctest.Command(t, args[0], args[1:]...)
		cmd.Stdin = strings.NewReader("a record\n")
		tool := proctest.StartCommand(t, cmd)
		code := tool.Wait()
		if log := tool.Log(); code != tt.code || !strings.Contains(log, place(tt.want)) || strings.Count(log, "\n") != 1 {
			t.Errorf("%s: exit %d with %q, want %d and one line with %q", tt.command, code, log, tt.code, tt.want)
		}
	}
}

var (
	toolsHelpFlag = regexp.MustCompile(`(?m)^  -(\S+).*\n    \t.*?(?: \(default ([^:)][^)]*)\))?$`)
	toolsDocFlag  = regexp.MustCompile("(?m)^\\| `--?([a-z-]+)`( \\+)? \\| (?:`([^`]*)` )?.*?\\|")
)

// toolsPlainDefault removes the differences in how -h and the manual spell a default.
func toolsPlainDefault(text string) string {
	text = strings.Trim(text, `"`)
	if d, err := time.ParseDuration(text); err == nil && d > 0 {
		return d.String()
	}
	if slices.Contains([]string{"0", "false", `\n`}, text) {
		return ""
	}
	return text
}

func TestToolsManualListsEveryFlag(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/tools.md")
	toolsMust(t, err)
	sections := make(map[string]string)
	for section := range strings.SplitSeq(string(manual), "\n## ") {
		title, _, _ := strings.Cut(section, "\n")
		sections[title] = section
	}

	for tool, shared := range map[string]string{
		"to_nsq": "", "nsq_stat": "", "nsq_tail": "Consumers", "nsq_to_file": "Consumers", "nsq_to_http": "Consumers", "nsq_to_nsq": "Consumers",
	} {
		p := proctest.Start(t, tool, "-h")
		toolsWantExit(t, p.Wait(), 0)
		if opening := `^` + tool + ` .+\.\n\nExample:\n  ` + tool + ` --`; !regexp.MustCompile(opening).MatchString(p.Stdout()) {
			t.Errorf("%s -h does not open with its job and an example:\n%s", tool, p.Stdout())
		}

		actual, documented := make(map[string]string), map[string]string{"version": ""}
		for _, match := range toolsHelpFlag.FindAllStringSubmatch(p.Stdout(), -1) {
			actual[match[1]] = toolsPlainDefault(match[2])
		}
		for _, match := range toolsDocFlag.FindAllStringSubmatch(sections[shared]+sections[tool], -1) {
			documented[match[1]] = toolsPlainDefault(match[3])
		}
		if shared != "" {
			documented["channel"] = cmp.Or(documented["channel"], tool)
		}
		if !maps.Equal(actual, documented) {
			t.Errorf("%s has the flags and defaults\n%q\nbut the manual says\n%q", tool, actual, documented)
		}
	}
}
