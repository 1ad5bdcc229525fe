package format

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"byline/internal/model"
	"byline/internal/rules"
)

// fields fills a record from named values. JSON and CSV share it, so they cannot drift apart.
type fields struct {
	record   Record
	calendar calendar
	digits   []byte // scratch space for a JSON number
}

// textField returns the place of a field that is plain text, or nil.
func (f *fields) textField(name string) *string {
	s := &f.record.Submission
	switch name {
	case "id":
		return &s.ID
	case "action":
		return &s.Action
	case "url":
		return &s.URL
	case "referrer":
		return &s.Referrer
	case "visitor":
		return &s.Visitor
	case "device":
		return &s.Device
	case "country":
		return &s.Country
	case "segment":
		return &s.Segment
	case "user_agent":
		return &s.UserAgent
	case "ip":
		return &s.IP
	case "event_key":
		return &s.EventKey
	case "visitor_hash":
		return &s.VisitorHash
	case "metas_from":
		return &s.MetasFrom
	}
	return nil
}

// set reads one field of the event or its metas from text. Empty text says nothing.
func (f *fields) set(name, value string) (err error) {
	if value == "" {
		return nil
	}
	s := &f.record.Submission
	if place := f.textField(name); place != nil {
		*place = value
		return nil
	}
	switch name {
	case "ts":
		s.Time, f.record.Local, err = f.calendar.parse(value)
	case "returning":
		s.Familiarity, err = parseReturning(value)
	case "engaged_secs":
		s.EngagedSecs, err = parseWhole(value)
	case "site":
		s.Site, err = rules.Domain(value)
	case "title":
		f.metas().Title = value
	case "section":
		f.metas().Section = value
	case "page_type":
		f.metas().PageType = value
	case "pub_date":
		f.metas().PubDate, _, err = f.calendar.parse(value)
	case "word_count":
		f.metas().WordCount, err = parseCount(value)
	case "authors":
		f.metas().Authors = appendItem(f.metas().Authors, value)
	case "tags":
		f.metas().Tags = appendItem(f.metas().Tags, value)
	case "aliases":
		f.metas().Aliases = appendItem(f.metas().Aliases, value)
	}
	if err != nil {
		return invalid("%s: %w", name, err)
	}
	return nil
}

func (f *fields) metas() *model.Metas {
	if f.record.Submission.Metas == nil {
		f.record.Submission.Metas = new(model.Metas)
	}
	return f.record.Submission.Metas
}

func appendItem(list []string, item string) []string {
	if list == nil {
		list = make([]string, 0, 4) // most lists then take one allocation
	}
	return append(list, item)
}

// checkText repairs what a browser sent, where stray bytes are routine, and a title, which is no key. Elsewhere they mean
// a file in another encoding, and replacing them would split an author or a section in two.
func checkText(name, value string) (string, error) {
	switch {
	case utf8.ValidString(value):
		return value, nil
	case name == "url" || name == "referrer" || name == "user_agent" || name == "title":
		return repaired(value), nil
	}
	return "", errEncoding(name)
}

func errEncoding(name string) error {
	return invalid("%s is not valid UTF-8: save the file with the UTF-8 encoding", name)
}

func repaired(s string) string {
	if utf8.ValidString(s) { // several times faster than ToValidUTF8's own check
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

func parseReturning(value string) (model.Familiarity, error) {
	switch strings.ToLower(value) {
	case "true", "t", "yes", "y", "1", "returning":
		return model.ReturningReader, nil
	case "false", "f", "no", "n", "0", "new":
		return model.NewReader, nil
	case "unknown":
		return model.UnknownReader, nil
	}
	return model.UnknownReader, invalid("%q is neither true nor false", excerpt(value))
}

// parseWhole also takes 12.0, 12,00, 1 200 and 1.2E+03, but not 12.000, which may be twelve thousand.
func parseWhole(value string) (int64, error) {
	digits := value
	switch i := strings.IndexAny(value, ".,"); {
	case isDigits(value):
	case i < 0 && groupedDigits.MatchString(value):
		digits = onlyDigits(value)
	case strings.Contains(value, "E+"):
		if n, err := strconv.ParseFloat(value, 64); err == nil {
			digits = strconv.FormatFloat(n, 'f', -1, 64)
		}
	case i >= 0 && len(value[i:]) != len(".000") && strings.Trim(value[i+1:], "0") == "":
		digits = value[:i]
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return 0, invalid("%q is not a plain whole number: write it as 1200", excerpt(value))
	}
	return n, nil
}

var groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}([.,'’\p{Zs}]\d{3})+$`)

func onlyDigits(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r < '0' || r > '9' }), "")
}

// parseCount reads a number that cannot have a fraction, so that any separator in it groups thousands.
func parseCount(value string) (int, error) {
	n, err := parseWhole(value)
	if err != nil && groupedDigits.MatchString(value) {
		n, err = parseWhole(onlyDigits(value))
	}
	return int(n), err
}
