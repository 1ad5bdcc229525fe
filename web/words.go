package web

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/docker/go-units"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"byline/internal/model"
	"byline/internal/query"
)

const dateLayout = "2 Jan 2006"

var helpers = template.FuncMap{
	"static":      staticURL,
	"number":      number,
	"duration":    duration,
	"perView":     perView,
	"keyLabel":    keyLabel,
	"filterLabel": filterLabel,
	"sentence":    sentence,
	"date":        func(t time.Time) string { return t.Format(dateLayout) },
	"age":         age,
	"size": func(bytes int64) string {
		return units.CustomSize("%.1f %s", float64(bytes), 1000, []string{"B", "kB", "MB", "GB", "TB"})
	},
	"capital": capital,
	"ordinal": ordinal,
	"rounded": func(f float64) string { return number(int64(math.Round(f))) },
	"prose":   prose,
}

var thingNames = map[model.Thing]struct{ one, many string }{
	model.Page:        {"Article", "Articles"},
	model.Author:      {"Author", "Authors"},
	model.Section:     {"Section", "Sections"},
	model.Tag:         {"Tag", "Tags"},
	model.Referrer:    {"Referrer", "Referrers"},
	model.Channel:     {"Channel", "Channels"},
	model.Campaign:    {"Campaign", "Campaigns"},
	model.Country:     {"Country", "Countries"},
	model.Device:      {"Device", "Devices"},
	model.VisitorType: {"Loyalty", "Loyalty"},
	model.Segment:     {"Segment", "Segments"},
	model.SiteThing:   {"Site", "Sites"},
}

var metricNames = map[model.Metric]string{
	model.PageViews: "Views", model.Visitors: "Visitors", model.EngagedSecs: "Engaged time", model.Conversions: "Conversions",
}

func filterLabel(name string) string {
	others := map[string]string{"page_type": "Page type", "pub_from": "Published from", "pub_to": "Published up to"}
	return cmp.Or(others[name], thingNames[model.Thing(name)].one)
}

// keyLabel spells a thing's key for people.
func keyLabel(thing model.Thing, key string) string {
	switch {
	case thing == model.Page:
		return strings.TrimPrefix(key, "https://")
	case thing == model.Country:
		if region, err := language.ParseRegion(key); err == nil {
			return cmp.Or(display.English.Regions().Name(region), key)
		}
	case thing == model.Channel && key == "ai":
		return "AI assistants"
	case model.Vocabulary[thing] != nil:
		return capital(key)
	}
	return key
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// sentence makes one of an error's text. A name or an address at its start keeps its spelling.
func sentence(text string) string {
	if word, _, _ := strings.Cut(text, " "); !strings.ContainsAny(word, ".@_") {
		text = capital(text)
	}
	return strings.TrimSuffix(text, ".") + "."
}

// prose sets what is between backquotes as code.
func prose(text string) template.HTML {
	parts := strings.Split(text, "`")
	for i, part := range parts {
		if parts[i] = template.HTMLEscapeString(part); i%2 == 1 {
			parts[i] = "<code>" + parts[i] + "</code>"
		}
	}
	return template.HTML(strings.Join(parts, ""))
}

func number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func ordinal(n int) string {
	if last := n % 10; last >= 1 && last <= 3 && n%100/10 != 1 {
		return strconv.Itoa(n) + []string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + "th"
}

func duration(secs int64) string {
	switch {
	case secs < 60:
		return fmt.Sprintf("%ds", secs)
	case secs < 3600:
		return fmt.Sprintf("%dm %02ds", secs/60, secs%60)
	case secs < 100*3600:
		return fmt.Sprintf("%dh %02dm", secs/3600, secs%3600/60)
	}
	return number((secs+1800)/3600) + "h"
}

func secsPerView(f query.Figures) float64 {
	return float64(f.EngagedSecs) / float64(max(1, f.PageViews))
}

func perView(f query.Figures) string {
	if f.PageViews == 0 {
		return "–"
	}
	return duration(int64(math.Round(secsPerView(f))))
}

func spell(metric model.Metric, value int64) string {
	if metric == model.EngagedSecs {
		return duration(value)
	}
	return number(value)
}

// age says how long ago something was, or for what is not recent, when.
func age(then, now time.Time) string {
	switch ago := now.Sub(then); {
	case ago < -time.Minute || ago >= 14*24*time.Hour:
		return then.In(now.Location()).Format(dateLayout)
	case ago < time.Minute:
		return "just now"
	case ago < time.Hour:
		return fmt.Sprintf("%d min ago", ago/time.Minute)
	case ago < 48*time.Hour:
		return fmt.Sprintf("%d h ago", ago/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", ago/(24*time.Hour))
	}
}

// change is how a figure compares with an earlier one.
type change struct{ Direction, Text string }

// changeOf returns nil if there was next to nothing before, such as before the site's history began.
func changeOf(now, before float64) *change {
	if before == 0 || now > 100*before {
		return nil
	}
	switch percent := int64(math.Round(100 * (now - before) / before)); {
	case percent >= 900:
		return &change{"up", fmt.Sprintf("%.0f×", now/before)}
	case percent > 0:
		return &change{"up", "+" + number(percent) + "%"}
	case percent < 0:
		return &change{"down", "−" + number(-percent) + "%"}
	}
	return &change{"level", "0%"}
}

func share(part, whole int64) string {
	percent := 100 * float64(part) / float64(max(1, whole))
	if part > 0 && percent < 0.5 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", min(100, percent)) // visitors are estimates, so a part can exceed the whole
}
