// Command to_nsq publishes the records of standard input to a topic.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"

	"nsq/internal/tool"
	"nsq/internal/tool/publish"
)

func main() {
	cmd := tool.New("to_nsq", "publishes each line of standard input to a topic.",
		"to_nsq --topic=orders --nsqd-tcp-address=127.0.0.1:4150 < orders.log")
	topic := cmd.String("topic", "", "`name` of the topic to publish to")
	addrs := cmd.Distinct("nsqd-tcp-address", "`host:port` of an nsqd that gets every record")
	delimiter := cmd.String("delimiter", "\n", "the `byte` that ends a record")
	rate := cmd.Int("rate", 0, "most records to publish per second, or 0 for no limit")
	config := publish.Flags(cmd)

	os.Exit(cmd.Main(os.Args[1:], func(ctx context.Context) error {
		if err := tool.CheckName("topic", *topic); err != nil {
			return err
		}
		if err := tool.CheckAddresses("nsqd-tcp-address", *addrs); err != nil {
			return err
		}
		if len(*delimiter) != 1 {
			return fmt.Errorf(`--delimiter must be one byte, but %q has %d (a shell writes a tab as $'\t')`, *delimiter, len(*delimiter))
		}
		if *rate < 0 {
			return errors.New("--rate must not be negative")
		}

		j := newJob(*topic, *addrs, config, *rate)
		endProgress := func() {}
		if term.IsTerminal(int(os.Stderr.Fd())) {
			typed := term.IsTerminal(int(os.Stdin.Fd())) // updates would overwrite it
			endProgress = showProgress(os.Stderr, j.published, !typed)
		}
		err := j.run(ctx, &splitter{r: os.Stdin, delimiter: (*delimiter)[0], warnf: cmd.Reportf})
		endProgress()
		if err == nil && ctx.Err() != nil {
			cmd.Reportf("stopped by a signal; %s", j.summary())
		}
		return err
	}))
}
