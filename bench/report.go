package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"
)

// report prints Markdown, and appends it to a file.
type report struct{ *os.File }

func openReport(path string) (*report, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	return &report{file}, err
}

func (r *report) text(format string, args ...any) {
	fmt.Fprintf(io.MultiWriter(os.Stdout, r.File), format+"\n\n", args...)
}

// table takes the heading's cells as its first row.
func (r *report) table(title string, rows [][]string) {
	var lines []string
	for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	r.text("## %s\n\n%s", title, strings.Join(lines, "\n"))
}

type timings []time.Duration

func (t timings) percentile(p float64) time.Duration {
	return slices.Sorted(slices.Values(t))[int(math.Ceil(p/100*float64(len(t))))-1]
}

func (t timings) median() time.Duration { return t.percentile(50) }

func millis(d time.Duration) string {
	if d < 10*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return whole(d.Seconds()*1000) + " ms"
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

func megabytes(bytes int64) string { return whole(float64(bytes)/1e6) + " MB" }

func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

// whole rounds, and groups the digits by three.
func whole[N int | int64 | float64](n N) string {
	digits := fmt.Sprintf("%.0f", float64(n))
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func geometricMean(ratios []float64) float64 {
	var sum float64
	for _, ratio := range ratios {
		sum += math.Log(ratio)
	}
	return math.Exp(sum / float64(len(ratios)))
}
