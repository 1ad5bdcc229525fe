package format

import (
	"slices"
	"strings"
	"unicode"
)

// header says which field each column of a CSV file holds.
type header struct {
	separator byte
	titles    []string // as written
	names     []string // "" for a column that is ignored
	width     int      // up to the last column that has a title
}

// columnNames are the fields that a column can hold.
var columnNames = strings.Fields(`id ts action url referrer visitor returning device country segment user_agent ip
	engaged_secs event_key visitor_hash site title authors section tags pub_date page_type word_count aliases`)

// columnSynonyms stand in, in this order, for a field that has no column of its own.
// A synonym with a name of its own is read differently: date and time add up to ts, and author is not split at commas.
var columnSynonyms = []struct{ title, field, name string }{
	{"pageurl", "url", "url"},
	{"timestamp", "ts", "ts"},
	{"datetime", "ts", "ts"},
	{"date", "ts", "date"},
	{"time", "ts", "time"},
	{"eventid", "id", "id"},
	{"referer", "referrer", "referrer"},
	{"visitorid", "visitor", "visitor"},
	{"ipaddress", "ip", "ip"},
	{"engagedseconds", "engaged_secs", "engaged_secs"},
	{"author", "authors", "author"},
	{"tag", "tags", "tags"},
	{"published", "pub_date", "pub_date"},
}

// totalTitles mark a report, as opposed to a list of events.
var totalTitles = strings.Fields(`pageviews views visitors visits hits sessions users uniquevisitors uniquepageviews
	count total viewcount pageviewcount eventcount totalviews totalusers activeusers screenpageviews`)

// actionTitles may tell views from other events, in words that only the file's maker knows.
var actionTitles = strings.Fields(`event eventtype eventname`)

// findHeader reads line as a header, which is a row of several cells with url among them.
func findHeader(line string) (header, bool) {
	for _, separator := range []byte(",;\t|") {
		row := rowSplitter{separator: separator, newline: '\n'}
		if _, err := row.split([]byte(line)); err != nil || len(row.cells) < 2 {
			continue
		}
		if head := newHeader(separator, row.cells); slices.Contains(head.names, "url") {
			return head, true
		}
	}
	return header{}, false
}

func newHeader(separator byte, titles []string) header {
	head := header{separator: separator, titles: titles, names: make([]string, len(titles))}
	bare := make([]string, len(titles))
	for i, title := range titles {
		if title == "" {
			continue
		}
		head.width = i + 1
		bare[i] = strings.TrimPrefix(lettersAndDigits(title), "metas") // as flattened JSON has it: metas.title
		for _, name := range columnNames {
			if bare[i] == strings.ReplaceAll(name, "_", "") {
				head.names[i] = name
			}
		}
	}
	for _, synonym := range columnSynonyms {
		if i := slices.Index(bare, synonym.title); i >= 0 && !slices.Contains(head.names, synonym.field) {
			head.names[i] = synonym.name
		}
	}
	return head
}

func lettersAndDigits(title string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, title)
}

func (h header) check() error {
	for _, title := range h.titles {
		if slices.Contains(totalTitles, lettersAndDigits(title)) {
			return invalid("the column %q holds totals, and each row would count as one view: import one row an event, or remove that column", title)
		}
		if slices.Contains(actionTitles, lettersAndDigits(title)) && !slices.Contains(h.names, "action") {
			return invalid("the column %q may say what each row is, and each would count as a view: name it action, with the values pageview, heartbeat and conversion, or remove it", title)
		}
	}
	for i, name := range h.names {
		if name != "" && name != "authors" && name != "tags" && slices.Contains(h.names[:i], name) {
			return invalid("the header has two %s columns: remove or rename one", name)
		}
	}
	if !slices.ContainsFunc(h.names, func(name string) bool { return name == "ts" || name == "date" || name == "time" }) {
		return invalid("the header has no ts column: events in a file need their time")
	}
	return nil
}
