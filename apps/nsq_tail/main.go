// Command nsq_tail prints the messages of topics to standard output.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"nsq/internal/tool"
	"nsq/internal/tool/consume"
)

func main() {
	cmd := tool.New("nsq_tail", "prints the messages of a topic, one to a line.",
		"nsq_tail --topic=orders -n 10 --lookupd-http-address=127.0.0.1:4161")
	opts := consume.Flags(cmd, fmt.Sprintf("tail%06d#ephemeral", rand.N(1_000_000)))
	cmd.Lookup("channel").DefValue = "tail<6 random digits>#ephemeral"
	topics := cmd.Distinct("topic", "`name` of a topic to print")
	limit := cmd.Int("n", 0, "exit after this many messages, or 0 for never")
	printTopic := cmd.Bool("print-topic", false, `start each line with "<topic> | "`)

	os.Exit(cmd.Main(os.Args[1:], func(ctx context.Context) error {
		if len(*topics) == 0 {
			return consume.ErrNoTopic
		}
		if err := opts.Check(*topics...); err != nil {
			return err
		}
		if *limit < 0 {
			return errors.New("-n must not be negative")
		}
		signal.Ignore(syscall.SIGPIPE) // a write then fails, and the tool stops in good order

		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		p := &printer{out: os.Stdout, printTopic: *printTopic, stop: stop, left: math.MaxInt}
		if *limit > 0 {
			p.left = *limit
			opts.MaxInFlight = min(opts.MaxInFlight, *limit)
		}
		if err := consume.Run(ctx, opts, cmd.Log, *topics, p.print); err != nil {
			return err
		}
		if cause := context.Cause(ctx); errors.Is(cause, errOutput) && !readerIsGone(cause) {
			return cause
		}
		return nil
	}))
}

var errOutput = errors.New("cannot print")

// A printer writes each batch of messages with one call.
type printer struct {
	out        io.Writer
	printTopic bool
	stop       context.CancelCauseFunc

	mu   sync.Mutex
	left int // messages yet to print
	buf  []byte
}

// print finishes the messages that were written whole, and releases the others.
func (p *printer) print(msgs []consume.Message) {
	var prefix string
	if p.printTopic {
		prefix = msgs[0].Topic() + " | "
	}

	// Answers are sent under the lock too, so that all of them precede the CLS
	// of a stop, whose reply then proves that nsqd has them.
	p.mu.Lock()
	defer p.mu.Unlock()
	printed, err := p.write(prefix, msgs[:min(len(msgs), p.left)])
	if p.left -= printed; err != nil {
		p.left, err = 0, fmt.Errorf("%w: %w", errOutput, err)
	}
	msgs[0].LimitSource(p.left) // take no message that would only be given back
	consume.Finish(msgs[:printed]...)
	consume.Release(msgs[printed:]...)
	if p.left == 0 {
		p.stop(err)
	}
}

// write returns how many of the messages it wrote whole.
func (p *printer) write(prefix string, msgs []consume.Message) (int, error) {
	if len(msgs) == 0 {
		return 0, nil
	}
	p.buf = p.buf[:0]
	for _, m := range msgs {
		p.buf = append(append(append(p.buf, prefix...), m.Body...), '\n')
	}
	written, err := p.out.Write(p.buf)
	for i, m := range msgs {
		if written -= len(prefix) + len(m.Body) + 1; written < 0 {
			return i, err
		}
	}
	return len(msgs), err
}
