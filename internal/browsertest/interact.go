package browsertest

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/chromedp/chromedp"
)

// Quote returns text as a JavaScript string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // text always encodes
	return string(quoted)
}

// Texts returns the text of each element that a CSS selector matches, with its white space collapsed.
func (tab *Tab) Texts(selector string) []string {
	tab.t.Helper()
	texts := Eval[[]string](tab, "[...document.querySelectorAll("+Quote(selector)+")].map(e => e.textContent)")
	for i, text := range texts {
		texts[i] = strings.Join(strings.Fields(text), " ")
	}
	return texts
}

// Click clicks, with the mouse, in the middle of the first element that a CSS selector matches.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	at := Eval[[2]float64](tab, `(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		return [box.left + box.width / 2, box.top + box.height / 2];
	})(document.querySelector(`+Quote(selector)+`))`)
	tab.Do(chromedp.MouseClickXY(at[0], at[1]))
}

// Press sends keys to whatever has the focus. Package chromedp/kb names the special ones.
func (tab *Tab) Press(keys string) {
	tab.t.Helper()
	tab.Do(chromedp.KeyEvent(keys))
}

// Fill replaces the text of a field.
func (tab *Tab) Fill(selector, text string) {
	tab.t.Helper()
	tab.Exec("document.querySelector(" + Quote(selector) + ").value = " + Quote(text))
}

// Leave does something that opens another page, and returns once that has loaded.
func (tab *Tab) Leave(act func()) {
	tab.t.Helper()
	tab.Exec("window.leaving = true")
	act()
	tab.Await(`!window.leaving && document.readyState == "complete"`)
}

// Follow clicks a link or a form's button, and returns once the next page has loaded.
func (tab *Tab) Follow(selector string) {
	tab.t.Helper()
	tab.Leave(func() { tab.Click(selector) })
}

// Complaints returns a function that lists the exceptions, policy violations and other messages
// that the tab's console has had since this call. Failed requests are left out.
func (tab *Tab) Complaints() func() []string {
	var (
		lock       sync.Mutex
		complaints []string
	)
	messages := chromedp.Console(tab.Context)
	go func() {
		for message, err := range messages {
			if err == nil && message.Source != "network" && message.Source != "recommendation" {
				lock.Lock()
				complaints = append(complaints, message.String())
				lock.Unlock()
			}
		}
	}()
	return func() []string {
		lock.Lock()
		defer lock.Unlock()
		return complaints
	}
}
