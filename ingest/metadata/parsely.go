package metadata

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"
)

// ReadParsely reads the JSON of a parsely-page tag, or of a pixel's metadata.
func ReadParsely(object string) Head {
	if object == "" || len(object) > maxLinkedBytes {
		return Head{}
	}
	parser := parsers.Get()
	defer parsers.Put(parser)
	value, _ := parser.Parse(object) // broken JSON describes nothing
	return Parsely(value)
}

// Parsely reads a metadata object of any of Parse.ly's clients.
func Parsely(object *fastjson.Value) (head Head) {
	if object == nil {
		return head
	}
	head.Link = cmp.Or(text(object.Get("link")), text(object.Get("canonical_url")))
	head.Title, head.Section = text(object.Get("title")), text(object.Get("section"))
	head.PageType = parselyType(text(object.Get("type")))
	head.Tags = list(object.Get("tags"), text)
	for _, author := range items(cmp.Or(object.Get("authors"), object.Get("author"))) {
		head.Authors = append(head.Authors, text(author))
	}
	head.PubDate = parseTime(text(object.Get("pub_date")), time.UTC)
	if seconds, _ := strconv.ParseFloat(text(object.Get("pub_date_tmsp")), 64); seconds > 0 && seconds < leastEpochMillis {
		head.PubDate = time.Unix(int64(seconds), 0).UTC()
	}
	return merge(head)
}

func parselyType(name string) string {
	switch strings.ToLower(name) {
	case "":
		return ""
	case "post":
		return "post"
	}
	return "index"
}

// A smaller number is no time in milliseconds. The iOS client overflows its dates into such numbers.
const leastEpochMillis = 1e11

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00", "2006-01-02T15:04Z0700",
	"2006-01-02T15:04:05 Z0700", "2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 UTC", "2006-01-02T15:04:05", "2006-01-02T15:04",
	time.DateOnly, time.RFC1123Z, "Mon, 02 Jan 2006 15:04:05 GMT",
}

// parseTime returns the zero time for what it cannot read.
func parseTime(written string, zone *time.Location) time.Time {
	if written == "" {
		return time.Time{}
	}
	if len(written) > len(time.DateOnly) && written[len(time.DateOnly)] == ' ' {
		written = strings.Replace(written, " ", "T", 1)
	}
	if strings.HasSuffix(written, " UTC") || strings.HasSuffix(written, " GMT") {
		zone = time.UTC
	}
	var parsed time.Time
	if millis, err := strconv.ParseInt(written, 10, 64); err == nil && millis >= leastEpochMillis {
		parsed = time.UnixMilli(millis)
	}
	for i := 0; i < len(timeLayouts) && parsed.IsZero(); i++ {
		parsed, _ = time.ParseInLocation(timeLayouts[i], written, zone) // zero if it is not this layout
	}
	// Templates write the year 1, or the epoch, for a date that is not set.
	if parsed = parsed.UTC(); parsed.Year() < 1000 || parsed.Year() > 9999 || parsed.Unix() == 0 {
		return time.Time{}
	}
	return parsed
}
