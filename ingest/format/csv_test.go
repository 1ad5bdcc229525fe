package format_test

import (
	"reflect"
	"strings"
	"testing"

	"byline/ingest/format"
	"byline/internal/model"
)

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	want := sampleView
	want.Action, want.Visitor, want.Country = "pageview", "1001", "NA"
	want.Metas = &model.Metas{Title: `Tides, "explained"`, WordCount: 1200}
	for _, text := range []string{
		"ts,url,action,visitor,country,title,word_count\n1740996000,https://example.com/a,pageview,1001,NA,\"Tides, \"\"explained\"\"\",1200\n",
		"sep=;\nTraffic in March;;\n\nDate;Time;Page URL;Action;Visitor ID;Country;Title;Word count;;\n03.03.2025;11:00;https://example.com/a;Page view;1001;NA;\"Tides, \"\"explained\"\"\";1.200;;\n;;;\n",
		"\tTimestamp\turl\taction\tvisitor\tcountry\tmetas.title\tmetas.word_count\treferrer\n0\t2025-03-03 11:00:00\t https://example.com/a \tPAGEVIEW\t1001.0\tNA\tTides, \"explained\"\t1.2E+03\t\\N\n",
	} {
		expectEvents(t, text, want)
	}
}

func TestCSVLists(t *testing.T) {
	for cell, want := range map[string][]string{
		`Sam Roe, Zoë`:          {"Sam Roe", "Zoë"},
		`Roe, Sam | Zoë`:        {"Roe, Sam", "Zoë"},
		`Roe, Sam; Zoë`:         {"Roe, Sam", "Zoë"},
		`Sam Roe, Jr., Zoë`:     {"Sam Roe, Jr.", "Zoë"},
		`["Roe, Sam", "Zoë"]`:   {"Roe, Sam", "Zoë"},
		`['Roe, Sam', "O'Zoë"]`: {"Roe, Sam", "O'Zoë"},
		`{"Sam Roe",Zoë}`:       {"Sam Roe", "Zoë"},
		`'@desk`:                {"@desk"},
	} {
		got := read(t, "ts,url,authors\n1740996000,/a,\""+strings.ReplaceAll(cell, `"`, `""`)+`"`)[0].Submission.Metas.Authors
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %q, want %q", cell, got, want)
		}
	}
}

func TestABadCSVRowCostsOnlyItself(t *testing.T) {
	const header, good = "ts,url,visitor,engaged_secs,section\n", "1740996000,/a\n"
	for row, want := range map[string]string{
		`1740996000,"/a`:              "a quoted cell is not closed",
		`1740996000,/a,v,1,News,more`: "the row has 6 cells",
		`1740996000,/a,1.23E+17`:      "visitor: a spreadsheet has rounded it",
		`1740996000,/a,v,"1,200"`:     `engaged_secs: "1,200" is not a plain whole number`,
		"1740996000,/a,v,1,Caf\xe9":   "section is not valid UTF-8",
		`45719.45,/a`:                 `ts: "45719.45" looks like a spreadsheet's day number`,
		`,,,15`:                       "url is missing",
		strings.TrimSpace(header):     "repeated header",
	} {
		expectOutline(t, header+good+row+"\n"+good, "2 ok", "3 "+want, "4 ok")
	}
	expectOutline(t, header+"1740996000,/a,,,\"two\r\nlines\"\n,/a\n", "2 ok", "4 ts is missing")
}

func timeOf(text, order string) (format.Record, error) {
	opts := options
	opts.DateOrder = order
	records, _, err := readAll(strings.NewReader("url\tts\n/a\t"+text), opts)
	if err != nil || len(records) == 0 {
		return format.Record{}, err
	}
	return records[0], records[0].Err
}

var timeSpellings = map[string][]string{
	"2025-03-14T19:05:00Z": {
		"2025-03-14T19:05:00Z", "2025-03-15T00:50:00+05:45", "2025-03-14t19:05z", "2025-03-14 19:05:00 UTC", "2025-03-14 19:05:00+00",
		"2025-03-14T14:05:00-0500", "20250314T190500Z", "1741979100", "1741979100000", "1741979100000000",
		"Fri, 14 Mar 2025 19:05:00 GMT", "Fri Mar 14 2025 20:05:00 GMT+0100 (Central European Standard Time)", "2025-03-14 19:05:00 +0000 UTC",
		// With no zone, they are on the site's clock.
		"2025-03-14T20:05:00", "2025-03-14 20:05", "2025/3/14 20:05", "14.03.2025 20:05", "3/14/25 8:05\u202fPM", "March 14th, 2025 at 8:05 p.m.",
		"14-Mar-2025 20:05:00", "20250314200500", "Fri Mar 14 20:05:00 CET 2025",
	},
	"2025-03-14T19:05:00.25Z": {"2025-03-14T19:05:00.250Z", "1741979100250", "1741979100.25", "2025-03-14 20:05:00,25"},
	"2025-07-13T22:00:00Z":    {"2025-07-14", "14 July 2025", "7/14/2025 12:00 AM"},
	"2024-10-27T00:30:00Z":    {"2024-10-27T02:30:00+02:00", "2024-10-27 02:30:00 CEST"},
	"2024-10-27T01:30:00Z":    {"2024-10-27T02:30:00+01:00", "2024-10-27 02:30:00 CET"},
}

func TestTimes(t *testing.T) {
	for want, spellings := range timeSpellings {
		for _, text := range spellings {
			if got, err := timeOf(text, ""); err != nil || !got.Submission.Time.Equal(at(want)) {
				t.Errorf("%q gave %v, %v; want %s", text, got.Submission.Time, err, want)
			}
		}
	}
	for _, text := range []string{"2025-02-30", "2025-03-14 25:00", "14/14/2025", "20:05", "2025", "0", "-1741979100", "2025-03-14 20:05 IST", "March 2025"} {
		if got, err := timeOf(text, ""); err == nil {
			t.Errorf("%q passed for %v", text, got.Submission.Time)
		}
	}
}

func TestARecordSaysWhetherItsTimeNamedAZone(t *testing.T) {
	for text, want := range map[string]bool{
		"2025-03-14 20:05:00": true, "2025-03-14T20:05:00": true, "14 March 2025": true, "20250314": true,
		"2025-03-14T20:05:00+01:00": false, "2025-03-14 20:05 +0000": false, "2025-03-14 20:05 CET": false, "1741979100": false,
	} {
		if got, err := timeOf(text, ""); err != nil || got.Local != want {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestDateOrderSettlesAnAmbiguousDate(t *testing.T) {
	for order, want := range map[string]string{"dmy": "2025-02-01T11:00:00Z", "mdy": "2025-01-02T11:00:00Z"} {
		if got, err := timeOf("01/02/2025 12:00", order); err != nil || !got.Submission.Time.Equal(at(want)) {
			t.Errorf("%s gave %v, %v", order, got.Submission.Time, err)
		}
	}
	if got, err := timeOf("03/14/2025", "dmy"); err == nil {
		t.Errorf("a date against the stated order passed for %v", got.Submission.Time)
	}
}
