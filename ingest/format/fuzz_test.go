package format_test

import (
	"encoding/csv"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"byline/ingest/format"
	"byline/internal/model"
)

// fuzzFile holds any input to this: records come in order, faults are the user's to read,
// and each event is written as JSON that reads back the same.
func fuzzFile(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	opts := options
	opts.Format = name
	f.Fuzz(func(t *testing.T, text string) {
		records, _, err := readAll(strings.NewReader(text), opts)
		if err != nil && model.CodeOf(err) == model.Internal {
			t.Fatalf("the fault has no code: %v", err)
		}
		for _, record := range records {
			if record.Line < 1 || record.Err != nil && model.CodeOf(record.Err) == model.Internal {
				t.Fatalf("got %+v", record)
			}
			if record.Err == nil && record.Skip == "" {
				checkRoundTrip(t, record.Submission)
			}
		}
	})
}

func checkRoundTrip(t *testing.T, event model.Submission) {
	event.Site = "" // Parse.ly's may be any text, and the importer checks it
	line := format.AppendEvent(nil, &event)
	if !json.Valid(line) || !utf8.Valid(line) {
		t.Fatalf("%+v was written as %q", event, line)
	}
	var back model.Submission
	err := format.ReadBody(line, nil, func(record *format.Record) error {
		back = record.Submission
		return record.Err
	})
	if event.Metas.Empty() {
		event.Metas, back.Metas = nil, nil
	}
	if err != nil || !reflect.DeepEqual(back, event) {
		t.Fatalf("%q came back as %q, %v", line, jsonLines(back), err)
	}
}

func FuzzDetection(f *testing.F) {
	fuzzFile(f, "", samples[format.CSV], samples[format.AccessLog], samples[format.Caddy], gzipped(samples[format.JSON]), "\xff\xfe{\x00")
}

func FuzzJSON(f *testing.F) {
	fuzzFile(f, format.JSON, jsonLines(fullEvent, sampleView), "[\n"+jsonLines(fullEvent)+",{}]", `{"ts":1.7e9,"url":"\xE9\ud83c"}`)
}

func FuzzParsely(f *testing.F) {
	fuzzFile(f, format.Parsely, `{"apikey":"a.example","url":"/a","timestamp_info_nginx_ms":1740996000000,"session_id":2,`+
		`"ts_session_last":"2025-01-01 00:00:00","metadata_tags":["a"],"metadata_pub_date_tmsp":1740808800000}`)
}

func FuzzCaddy(f *testing.F) {
	fuzzFile(f, format.Caddy, `{"ts":1740996000.5,"request":{"remote_addr":"10.0.0.1:1","method":"GET","host":"a.example","uri":"/a",`+
		`"headers":{"User-Agent":["a"],"X-Forwarded-For":["192.0.2.1"]}},"status":200}`)
}

func FuzzAccessLog(f *testing.F) {
	fuzzFile(f, format.AccessLog, samples[format.AccessLog], logged("example.com:80 10.0.0.1, ::1 - a b", `"GET /\x22 HTTP/1.1" 200 1`))
}

func FuzzCSV(f *testing.F) {
	fuzzFile(f, format.CSV, "Date;Time;url;authors;tags;word_count;returning\n3.3.25;1:00 pm;/a;\"a,\n\"\"b\";['c'];1 200;y\n")
}

// Whatever encoding/csv writes into a cell comes out of it.
func FuzzCSVQuoting(f *testing.F) {
	f.Add("a \"b\",\nc")
	f.Fuzz(func(t *testing.T, middle string) {
		if !utf8.ValidString(middle) || strings.Contains(middle, "\r") || strings.Count(middle, "\n") >= 99 {
			t.Skip("not text that a cell holds")
		}
		var file strings.Builder
		title := "<" + middle + ">"
		_ = csv.NewWriter(&file).WriteAll([][]string{{"ts", "title", "url"}, {"1740996000", title, "https://example.com/a"}})
		want := sampleView
		want.Metas = &model.Metas{Title: title}
		expectEvents(t, file.String(), want)
	})
}

func FuzzTime(f *testing.F) {
	for _, spellings := range timeSpellings {
		for _, text := range spellings {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted, _ := json.Marshal(text)
		metas, err := format.ReadMetas([]byte(`{"pub_date":`+string(quoted)+"}"), berlin)
		if year := metas.PubDate.Year(); err == nil && (year < 1 || year > 9999) {
			t.Fatalf("%q gave %v", text, metas.PubDate)
		}
		if want, strict := time.Parse(time.RFC3339, text); strict == nil && err == nil && !metas.PubDate.Equal(want) {
			t.Fatalf("%q gave %v", text, metas.PubDate)
		}
	})
}
