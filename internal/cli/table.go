package cli

import (
	"bufio"
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/width"
)

// A longer cell sticks out of its column, so that one long URL does not push every row off the screen.
const maxColumnWidth = 100

// Table prints aligned rows under a header. Integers go to the right.
func (c *Console) Table(header []string, rows [][]any) error {
	lines := [][]string{header}
	numeric := make([]bool, len(header))
	for _, row := range rows {
		line := make([]string, len(row))
		for i, value := range row {
			switch value := value.(type) {
			case int, int64:
				line[i], numeric[i] = fmt.Sprint(value), true
			case time.Time:
				line[i] = value.Format(time.RFC3339)
			default:
				line[i] = printable(fmt.Sprint(value))
			}
		}
		lines = append(lines, line)
	}
	widths := make([]int, len(header))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], min(columnsOf(cell), maxColumnWidth))
		}
	}
	out := bufio.NewWriter(c.Out)
	for _, line := range lines {
		padded := make([]string, len(line))
		for i, cell := range line {
			padding := strings.Repeat(" ", max(0, widths[i]-columnsOf(cell)))
			if padded[i] = cell + padding; numeric[i] {
				padded[i] = padding + cell
			}
		}
		fmt.Fprintln(out, strings.TrimRight(strings.Join(padded, "  "), " "))
	}
	return out.Flush()
}

// columnsOf returns how wide a terminal draws text.
func columnsOf(text string) (columns int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}

func shorten(text string, columns int) string {
	if columnsOf(text) <= columns {
		return text
	}
	for at, r := range text {
		if columns -= columnsOf(string(r)); columns < 1 {
			return text[:at] + "…"
		}
	}
	return text
}
