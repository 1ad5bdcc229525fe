package format

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// The values of Options.DateOrder.
const (
	dayFirst   = "dmy"
	monthFirst = "mdy"
)

var (
	errAmbiguousDate = errors.New("is ambiguous: its numbers could be in another order")
	errNotATime      = errors.New("is not a time: write it as 2024-01-31T08:05:00Z, or as epoch seconds or milliseconds")
)

// calendar reads times as programs and people write them.
type calendar struct {
	zone  *time.Location
	order string
}

// wallClock stands for the zone of a time that names none.
var wallClock = time.FixedZone("wall clock", 0)

// parse returns the time in UTC, and whether it was read in the calendar's zone for want of its own.
func (c calendar) parse(text string) (t time.Time, local bool, err error) {
	t, err = c.parseAny(text)
	if local = t.Location() == wallClock; local {
		t = c.localize(t)
	}
	if t = t.UTC(); err == nil && (t.Year() < 1 || t.Year() > 9999) {
		err = errNotATime
	}
	if err != nil {
		return time.Time{}, false, invalid("%q %w", excerpt(text), err)
	}
	return t, local, nil
}

func (c calendar) localize(wall time.Time) time.Time {
	year, month, day := wall.Date()
	hour, minute, second := wall.Clock()
	return time.Date(year, month, day, hour, minute, second, wall.Nanosecond(), c.zone)
}

func (c calendar) parseAny(text string) (time.Time, error) {
	if len(text) >= len(time.DateTime) && text[4] == '-' {
		layout, zone := time.RFC3339, time.UTC
		if text[len(time.DateOnly)] == ' ' {
			layout, zone = time.DateTime, wallClock
		} else if len(text) == len(time.DateTime) {
			layout, zone = "2006-01-02T15:04:05", wallClock
		}
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, nil
		}
	}
	if whole, fraction, _ := strings.Cut(text, "."); isDigits(whole) && (fraction == "" || isDigits(fraction)) {
		return parseNumber(whole, fraction)
	}
	const longest = 100 // JavaScript's Date.toString, with a long zone name
	if len(text) > longest {
		return time.Time{}, errNotATime
	}
	return c.parseWritten(text)
}

// parseNumber tells units apart by size: every epoch time from 1973 to 2286 has 9 or 10 digits of seconds.
func parseNumber(whole, fraction string) (time.Time, error) {
	switch len(whole) {
	case 9, 10, 12, 13, 16, 19:
		split := 10
		if len(whole)%3 == 0 {
			split = 9
		}
		seconds, _ := strconv.ParseInt(whole[:split], 10, 64)
		nanos := number((whole[split:] + fraction + "000000000")[:9])
		return time.Unix(seconds, int64(nanos)), nil
	case len("45000"):
		// Workbooks count days from 1900 or from 1904, and the number does not say which.
		return time.Time{}, errors.New("looks like a spreadsheet's day number: format the column as a date and time")
	case len("20060102"), len("20060102150405"):
		if t, err := time.ParseInLocation("20060102150405"[:len(whole)], whole, wallClock); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errNotATime
}

var (
	// clockPattern finds the time of day and what qualifies it. What is left over is the date.
	clockPattern = regexp.MustCompile(`(?:^|[ ,t_]|(\d{4}):)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\b\.?)?` +
		` ?(z\b|utc|gmt)? ?(?:([+-])(\d\d?):?(\d\d)?\b)?(?: ?\(.*\)$| ?([a-z]{3,5})\b)?`)
	basicISO = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)`)
	dateWord = regexp.MustCompile(`\d+|\pL+`)
)

// clock holds the groups of clockPattern.
type clock struct {
	year, hour, minute, second, fraction, half  string
	utc, sign, offsetHours, offsetMinutes, abbr string
}

func (c calendar) parseWritten(text string) (time.Time, error) {
	text = strings.ToLower(strings.Join(strings.FieldsFunc(text, unicode.IsSpace), " "))
	text = basicISO.ReplaceAllString(text, "$1-$2-$3 $4:$5:")
	var k clock
	if m := clockPattern.FindStringSubmatch(text); m != nil {
		k = clock{m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8], m[9], m[10], m[11]}
		if monthNamed(k.abbr) != 0 {
			k.year, k.abbr = k.abbr, "" // "10:00 Jan 2 2024"
		}
		text = strings.Replace(text, m[0], k.year+" ", 1)
	}
	year, month, day, err := c.parseDate(text)
	if err != nil {
		return time.Time{}, err
	}
	hour, minute, second := number(k.hour), number(k.minute), number(k.second)
	if k.half != "" && hour <= 12 {
		hour %= 12
		if k.half == "p" {
			hour += 12
		}
	}
	daysInMonth := time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
	if month < 1 || month > 12 || day < 1 || day > daysInMonth || hour > 23 || minute > 59 || second > 60 ||
		number(k.offsetHours) > 14 || number(k.offsetMinutes) > 59 {
		return time.Time{}, errNotATime
	}
	t := time.Date(year, time.Month(month), day, hour, minute, second, number((k.fraction + "000000000")[:9]), k.zone())
	if k.abbr == "" || t.Location() != wallClock {
		return t, nil
	}
	// Abbreviations are not unique (IST, CST), so only the site's own is trusted.
	// An hour that the clocks repeat has two.
	for _, near := range []time.Duration{0, -time.Hour, time.Hour} {
		if own, offset := c.localize(t).Add(near).Zone(); strings.EqualFold(own, k.abbr) {
			return time.Date(year, time.Month(month), day, hour, minute, second, t.Nanosecond(), time.FixedZone(own, offset)), nil
		}
	}
	return time.Time{}, fmt.Errorf("names the zone %s, which is not the site's: write its offset, such as +01:00", strings.ToUpper(k.abbr))
}

func (k clock) zone() *time.Location {
	offset := number(k.offsetHours)*3600 + number(k.offsetMinutes)*60
	switch {
	case k.sign == "-":
		return time.FixedZone("", -offset)
	case k.sign == "+" || k.utc != "":
		return time.FixedZone("", offset)
	}
	return wallClock
}

func (c calendar) parseDate(text string) (year, month, day int, err error) {
	var numbers []string
	for _, word := range dateWord.FindAllString(text, -1) {
		switch {
		case isDigits(word) && len(word) <= 4:
			numbers = append(numbers, word)
		case month == 0 && monthNamed(word) != 0:
			month = monthNamed(word)
		case !isFiller(word):
			return 0, 0, 0, errNotATime
		}
	}
	switch {
	case month != 0 && len(numbers) == 2 && len(numbers[0]) == 4:
		return number(numbers[0]), month, number(numbers[1]), nil
	case month != 0 && len(numbers) == 2:
		day = number(numbers[0])
	case month != 0 || len(numbers) != 3:
		return 0, 0, 0, errNotATime
	case len(numbers[0]) == 4:
		return number(numbers[0]), number(numbers[1]), number(numbers[2]), nil
	case c.order == "" && len(numbers[0]) == 2 && len(numbers[2]) == 2 && strings.Contains(text, "-"): // the year may be first
		return 0, 0, 0, errAmbiguousDate
	default:
		if day, month, err = c.dayAndMonth(number(numbers[0]), number(numbers[1])); err != nil {
			return 0, 0, 0, err
		}
	}
	year, err = parseYear(numbers[len(numbers)-1])
	return year, month, day, err
}

func (c calendar) dayAndMonth(first, second int) (day, month int, err error) {
	switch {
	case c.order == dayFirst:
		return first, second, nil
	case c.order == monthFirst || second > 12:
		return second, first, nil
	case first > 12 || first == second || first == 0 || second == 0:
		return first, second, nil
	}
	return 0, 0, errAmbiguousDate
}

func parseYear(digits string) (int, error) {
	const pivot = 69 // POSIX's: 68 is 2068, and 69 is 1969
	year := number(digits)
	switch {
	case len(digits) == 4:
		return year, nil
	case len(digits) != 2:
		return 0, errNotATime
	case year < pivot:
		return 2000 + year, nil
	}
	return 1900 + year, nil
}

// monthNamed returns the month that an English name or abbreviation stands for, or 0.
func monthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return int(month)
		}
	}
	return 0
}

func isFiller(word string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(word, day.String()) {
			return true
		}
	}
	return word == "at" || word == "of" || word == "st" || word == "nd" || word == "rd" || word == "th"
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

func isDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// number reads a few digits that are known to be digits. None are 0.
func number(digits string) (n int) {
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}
