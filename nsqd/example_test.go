package nsqd_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"

	"nsq/nsqd"
)

// A program can run a node of its own, and talks to it as to any other.
func Example() {
	dir, err := os.MkdirTemp("", "nsqd-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	opts := nsqd.NewOptions()
	opts.DataPath = dir
	opts.TCPAddress, opts.HTTPAddress = "127.0.0.1:0", "127.0.0.1:0"
	opts.LogOutput = io.Discard
	node, err := nsqd.New(opts)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- node.Run(ctx) }()

	resp, err := http.Post("http://"+node.HTTPAddr().String()+"/pub?topic=orders", "text/plain", strings.NewReader("hello"))
	if err != nil {
		log.Fatal(err)
	}
	resp.Body.Close()
	fmt.Println(resp.Status)

	stop()
	fmt.Println(<-stopped)
	// Output:
	// 200 OK
	// <nil>
}
