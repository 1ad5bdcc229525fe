package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"
)

const progressEvery = 200 * time.Millisecond

// Console is where a command reads and writes. Answers go to Out, and all else to Err.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
}

// Say prints one line of the answer.
func (c *Console) Say(format string, args ...any) {
	fmt.Fprintln(c.Out, printable(fmt.Sprintf(format, args...)))
}

// Note prints one line beside the answer.
func (c *Console) Note(format string, args ...any) {
	fmt.Fprintln(c.Err, printable(fmt.Sprintf(format, args...)))
}

// JSON prints an answer for scripts.
func (c *Console) JSON(answer any) error {
	encoder := json.NewEncoder(c.Out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(answer)
}

// Progress keeps a status line up to date, on a terminal only, until stop is called.
// It calls status from another goroutine.
func (c *Console) Progress(status func() string) (stop func()) {
	if !isTerminal(c.Err) {
		return func() {}
	}
	file := c.Err.(*os.File)
	const clearLine = "\r\x1b[K"
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for {
			select {
			case <-done:
				fmt.Fprint(file, clearLine)
				return
			case <-time.After(progressEvery):
				line := printable(status())
				if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 1 {
					line = shorten(line, columns-1) // a wrapped line could not be cleared
				}
				fmt.Fprint(file, clearLine+line)
			}
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// printable keeps users' text from steering the terminal, breaking the line or reversing what follows.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
