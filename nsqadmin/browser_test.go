package nsqadmin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"nsq/internal/proctest"
)

// A tab is a page in a headless Chromium of its own. An exception or a breach
// of the Content-Security-Policy fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, url string, setup ...chromedp.Action[chromedp.Void]) tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium(t)), chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(proctest.Patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium has no sandbox for root
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)

	var console sync.WaitGroup
	messages := chromedp.Console(ctx)
	console.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Type == chromedp.ConsoleError && m.Source != "network" {
				t.Errorf("console: %s", m)
			}
		}
	})
	b := tab{t, ctx}
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			t.Logf("the page says:\n%s", text)
		}
		closeTab()
		stopBrowser()
		console.Wait()
	})
	b.do(append(setup, chromedp.Navigate(url))...)
	return b
}

// chromium returns the browser's path, or ends a test that cannot have one.
func chromium(t *testing.T) string {
	t.Helper()
	path, err := exec.LookPath("chromium")
	switch {
	case err != nil && os.Getenv("NSQ_REQUIRE_BROWSER") == "1":
		t.Fatalf("NSQ_REQUIRE_BROWSER=1, but: %v", err)
	case err != nil:
		t.Skip("browser test skipped: chromium is not on PATH")
	}
	return path
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, proctest.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func eval[T any](b tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	if err != nil {
		b.t.Fatalf("%s: %v", script, err)
	}
	return value
}

// find returns a script for the first element that matches and shows the text.
func find(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].find((e) => e.innerText.replace(/\s+/g, " ").includes(%s))`,
		must(json.Marshal(selector)), must(json.Marshal(text)))
}

func (b tab) shows(selector, text string) bool {
	b.t.Helper()
	return eval[bool](b, "Boolean("+find(selector, text)+")")
}

func (b tab) await(selector, text string) {
	b.t.Helper()
	proctest.Eventually(b.t, fmt.Sprintf("%q in %s", text, selector), func() bool { return b.shows(selector, text) })
}

func (b tab) awaitGone(selector, text string) {
	b.t.Helper()
	proctest.Eventually(b.t, fmt.Sprintf("%q to leave %s", text, selector), func() bool { return !b.shows(selector, text) })
}

// click waits until the element is enabled and not covered by another, and clicks it.
func (b tab) click(selector, text string) {
	b.t.Helper()
	script := `((e) => {
		if (!e || e.disabled) return false;
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		if (!box || !e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))) return false;
		e.focus();
		e.click();
		return true;
	})(` + find(selector, text) + `)`
	proctest.Eventually(b.t, fmt.Sprintf("%q in %s to be clickable", text, selector), func() bool { return eval[bool](b, script) })
}

// press sends keys to whatever has the focus.
func (b tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// fill types into a field, over what it holds.
func (b tab) fill(selector, keys string) {
	b.t.Helper()
	b.click(selector, "")
	eval[bool](b, "document.activeElement.select(), true")
	b.press(keys)
}

// confirm checks what the open dialog says, and submits it.
func (b tab) confirm(says string) {
	b.t.Helper()
	b.await("dialog", says)
	b.click("dialog [type=submit]", "")
	b.awaitGone("dialog", "")
}

// holdReply does an action, and keeps from the page the reply to the first such
// request that follows. Once release returns, the page has dealt with it.
func (b tab) holdReply(method, path string, action func()) (release func()) {
	b.t.Helper()
	eval[bool](b, fmt.Sprintf(`((real) => {
		window.release = null;
		window.fetch = async (url, options) => {
			if (options.method !== %q || url.pathname !== %q) return real(url, options);
			window.fetch = real;
			const response = await real(url, options);
			const body = await response.json();
			await new Promise((resolve) => (window.release = resolve));
			return {ok: response.ok, json: async () => body};
		};
	})(fetch), true`, method, path))
	action()
	proctest.Eventually(b.t, "the reply to "+path, func() bool { return eval[bool](b, "Boolean(window.release)") })
	return func() { eval[bool](b, "release(), true") }
}
