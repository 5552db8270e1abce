package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// browser is a headless Chromium with one tab. Any error on its console fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	var path string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
		}
	}
	if path == "" {
		lack(t, "chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Env("TZ=Asia/Kolkata"))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{t, ctx}
	console := &output{}
	b.do()
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			// A page for an unknown name is a 404 on purpose, and one test stops the server.
			if err == nil && !strings.Contains(message.Text, "Failed to load resource") {
				_, _ = fmt.Fprintln(console, message) // it writes to memory
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stop()
		if console.String() != "" {
			t.Errorf("the console has:\n%s", console)
		}
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *browser) open(url string) { b.do(chromedp.Navigate(url)) }

// press waits for the page's scripts, which have the keys.
func (b *browser) press(keys string) {
	b.t.Helper()
	b.await("document.readyState", "complete")
	b.do(chromedp.KeyEvent(keys))
}

// await waits until an expression's value has some text in it.
func (b *browser) await(expression, want string) {
	b.t.Helper()
	eventually(b.t, func() string {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		return unless(err == nil && strings.Contains(got, want),
			"%s is %q (%v), without %q", expression, got, err, want)
	})
}

func (b *browser) awaitText(selector, want string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`document.querySelector(%q).innerText.replace(/\s+/g, " ")`, selector), want)
}

// markup is a name that would make an element, were it not kept as text.
const markup = `<img src=x id=forged>"'&`

// wantSound checks what must hold on every page, in a narrow window too.
func (b *browser) wantSound() {
	b.t.Helper()
	b.await(`document.getElementById("forged")`, "null")
	b.await(`performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin))`, "true")
	b.do(chromedp.EmulateViewport(360, 700))
	b.await(`document.documentElement.scrollWidth <= 360`, "true")
	// No cell of a table that restacks is hidden, or cut off at the side.
	b.await(`[...document.querySelectorAll(".stack tbody tr > :not(:empty)")].every((cell) =>
		cell.offsetWidth > 0 && cell.getBoundingClientRect().right <= 360)`, "true")
	b.do(chromedp.EmulateViewport(1280, 900))
}

// wantThemes switches to the dark one, which must outlast a reload.
func (b *browser) wantThemes() {
	b.t.Helper()
	const background = `getComputedStyle(document.body).backgroundColor`
	b.await(background, "245, 246, 248")
	b.do(chromedp.Click("#theme"), chromedp.Reload())
	b.await(background, "16, 19, 25")
}
