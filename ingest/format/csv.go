package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"byline/internal/model"
)

// maxRowLines bounds how far an unclosed quote is followed before its line is given up.
const maxRowLines = 100

var (
	errQuote  = invalid("a quoted cell is not closed, or has text after its closing quote")
	errCutRow = invalid("the last row is cut short: it has fewer cells than the header, and no line ending")
)

func (r *reader) readCSV() error {
	head, err := r.readHeader()
	if err != nil {
		return err
	}
	rows := rowSplitter{separator: head.separator, newline: r.in.newline}
	for len(r.in.window()) > 0 {
		r.begin(r.in.lines + 1)
		// encoding/csv would let one unclosed quote swallow the rest of the file, in memory too.
		length, err := rows.split(r.in.unread)
		if err != nil {
			_, _ = r.in.line() // the row's fault is known; resume on the next line
		} else {
			unended := r.in.unread[length-1] != r.in.newline
			r.in.advance(length)
			r.record.Bytes = length
			if !slices.ContainsFunc(rows.cells, func(cell string) bool { return cell != "" }) {
				continue
			}
			if err = errCutRow; !unended || len(rows.cells) >= head.width {
				err = r.readRow(head, rows.cells)
			}
		}
		if err := r.emit(err); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readHeader() (header, error) {
	for range maxPreambleLines {
		line, _ := r.in.line()
		if head, ok := findHeader(string(line)); ok {
			return head, head.check()
		}
	}
	return header{}, invalid("no header row with a url column in the first %d lines", maxPreambleLines)
}

func (r *reader) readRow(head header, cells []string) error {
	if slices.Equal(cells, head.titles) {
		r.record.Skip = skipHeader
		return nil
	}
	var date, clock string
	for i, cell := range cells {
		if cell == "" {
			continue
		}
		if i >= head.width {
			return invalid("the row has %d cells and the header %d: put quotes around a cell that holds %q", len(cells), head.width, head.separator)
		}
		switch name := head.names[i]; {
		case name == "" || isNull(cell):
		case name == "date":
			date = cell
		case name == "time":
			clock = cell
		default:
			if err := r.readCell(name, cell); err != nil {
				return err
			}
		}
	}
	if date != "" && clock != "" {
		return r.set("ts", date+" "+clock)
	}
	return r.set("ts", cmp.Or(date, clock))
}

// roundedNumber is what a spreadsheet leaves of a long numeric id.
var roundedNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+\d\d$`)

func (f *fields) readCell(name, cell string) error {
	if !utf8.ValidString(cell) {
		if name != "referrer" && name != "user_agent" {
			return errEncoding(name)
		}
		cell = repaired(cell)
	}
	// Exports put an apostrophe before text that a spreadsheet would run as a formula.
	if len(cell) > 1 && cell[0] == '\'' && strings.IndexByte("=+-@", cell[1]) >= 0 {
		cell = cell[1:]
	}
	switch name {
	case "author":
		return f.setList("authors", splitList(cell, false))
	case "authors", "tags", "aliases":
		return f.setList(name, splitList(cell, name != "aliases"))
	case "action":
		cell = typedAction(cell)
	case "device", "page_type":
		cell = strings.ToLower(cell)
	case "id", "visitor", "ts":
		if strings.Contains(cell, "E+") && roundedNumber.MatchString(cell) {
			return invalid("%s: a spreadsheet has rounded it to scientific notation: save the column as text", name)
		}
		if whole, ok := strings.CutSuffix(cell, ".0"); ok && isDigits(whole) {
			cell = whole // a data frame's spelling of a numeric id
		}
	}
	return f.set(name, cell)
}

// typedAction knows "Page view", which would be archived as a custom action and never reported.
func typedAction(cell string) string {
	if cell == model.Pageview || cell == model.Heartbeat {
		return cell
	}
	switch bare := lettersAndDigits(norm.NFKC.String(cell)); bare {
	case model.Pageview, model.Heartbeat, model.Conversion:
		return bare
	}
	return cell
}

func (f *fields) setList(name string, items []string) error {
	for _, item := range items {
		if err := f.set(name, strings.TrimSpace(item)); err != nil {
			return err
		}
	}
	return nil
}

// isNull knows how databases and spreadsheets write "no value". NA is Namibia.
func isNull(cell string) bool {
	switch cell {
	case "NULL", "null", `\N`, "N/A", "n/a", "#N/A", "NaN", "-":
		return true
	}
	return false
}

// splitList reads a cell that holds several values: an array as JSON, Python or PostgreSQL write one,
// or plain text, where the most deliberate separator present is the only one.
func splitList(cell string, commas bool) []string {
	if last := len(cell) - 1; cell[0] == '[' && cell[last] == ']' || cell[0] == '{' && cell[last] == '}' {
		var items []string
		if json.Unmarshal([]byte(cell), &items) == nil {
			return items
		}
		for _, match := range arrayItem.FindAllStringSubmatch(cell[1:last], -1) {
			items = append(items, match[1]+match[2]+match[3])
		}
		return items
	}
	for _, separator := range [...]string{"\n", "|", ";"} {
		if strings.Contains(cell, separator) {
			return strings.Split(cell, separator)
		}
	}
	if !commas {
		return []string{cell}
	}
	var items []string
	for item := range strings.SplitSeq(cell, ",") {
		if suffix := strings.Trim(item, " ."); len(items) > 0 && (suffix == "Jr" || suffix == "Sr") {
			items[len(items)-1] += "," + item
		} else {
			items = append(items, item)
		}
	}
	return items
}

var arrayItem = regexp.MustCompile(`\s*(?:"([^"]*)"|'([^']*)'|([^,]+))`)

// rowSplitter cuts rows into trimmed cells, reusing its buffers.
type rowSplitter struct {
	separator, newline byte
	cells              []string
	text               []byte
	ends               []int
}

// split reads the row at the start of window into cells, and returns its length.
func (s *rowSplitter) split(window []byte) (int, error) {
	s.cells, s.text, s.ends = s.cells[:0], s.text[:0], s.ends[:0]
	line, rest := s.cutLine(window)
	lines := 1
	for more := true; more; {
		if quoted, ok := bytes.CutPrefix(bytes.TrimLeft(line, " "), []byte(`"`)); ok {
			for line = quoted; !s.unquote(&line); lines++ {
				if len(rest) == 0 || lines == maxRowLines {
					return 0, errQuote
				}
				s.text = append(bytes.TrimSuffix(s.text, []byte("\r")), '\n')
				line, rest = s.cutLine(rest)
			}
			var trailing []byte
			if trailing, line, more = bytes.Cut(line, []byte{s.separator}); len(bytes.TrimSpace(trailing)) > 0 {
				return 0, errQuote
			}
		} else {
			var cell []byte
			cell, line, more = bytes.Cut(line, []byte{s.separator})
			s.text = append(s.text, cell...)
		}
		s.ends = append(s.ends, len(s.text))
		if len(window)-len(rest) > MaxRecordBytes {
			return 0, errTooLong
		}
	}
	text, start := string(s.text), 0
	for _, end := range s.ends {
		s.cells = append(s.cells, strings.TrimSpace(strings.TrimPrefix(text[start:end], "\uFEFF")))
		start = end
	}
	return len(window) - len(rest), nil
}

func (s *rowSplitter) cutLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(text, []byte{s.newline})
	return line, rest
}

// unquote consumes quoted text from line, and reports whether it met the closing quote.
func (s *rowSplitter) unquote(line *[]byte) bool {
	for {
		part, rest, found := bytes.Cut(*line, []byte(`"`))
		s.text, *line = append(s.text, part...), rest
		if len(rest) == 0 || rest[0] != '"' {
			return found
		}
		s.text, *line = append(s.text, '"'), rest[1:]
	}
}
