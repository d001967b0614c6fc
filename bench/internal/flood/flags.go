package flood

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"
)

// A Schedule says when a run starts and how long it lasts.
type Schedule struct {
	Start  time.Time // zero for at once
	RunFor time.Duration
}

// Flags adds --runfor and --deadline to the command line.
func (s *Schedule) Flags() {
	flag.DurationVar(&s.RunFor, "runfor", 10*time.Second, "how long to run")
	flag.Func("deadline", "connect now but start at this UTC `time`, written YYYY-MM-DD hh:mm:ss", func(text string) (err error) {
		s.Start, err = time.Parse(time.DateTime, text)
		return err
	})
}

// AddressFlag adds --nsqd-tcp-address to the command line.
func AddressFlag() *string {
	return flag.String("nsqd-tcp-address", "127.0.0.1:4150", "`host:port` of nsqd")
}

// CountFlag adds a flag that takes a positive integer.
func CountFlag(p *int, name string, value int, usage string) {
	*p = value
	flag.Func(name, fmt.Sprintf("%s (default %d)", usage, value), func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return errors.New("must be a whole number above 0")
		}
		*p = n
		return nil
	})
}

// ParseFlags reads the command line of a program that takes only flags, and
// gives its log the program's name.
func ParseFlags(program, summary string) {
	log.SetPrefix("[" + program + "] ")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "%s %s\n\n", program, summary)
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() > 0 {
		log.Printf("unexpected argument %q", flag.Arg(0))
		os.Exit(2)
	}
}
