package format_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"byline/ingest/format"
	"byline/internal/model"
)

var fullEvent = model.Submission{
	ID: "e1", Time: at("2025-03-03T10:00:00.25Z"), Site: "example.com", Action: "heartbeat", URL: "https://example.com/é?a=\"1\"",
	Referrer: `https://example.org/\x`, Visitor: "v\n1", Familiarity: model.ReturningReader, Device: "mobile", Country: "NA",
	Segment: "subscriber", UserAgent: browser, IP: "2001:db8::9", EngagedSecs: 15, EventKey: "00ff", VisitorHash: "0abc", MetasFrom: "crawler",
	Metas: &model.Metas{
		Title: "Tides 🌊", Authors: []string{"Roe, Sam", "Zoë"}, Section: "Science", Tags: []string{"sea"},
		PubDate: at("2025-03-01T06:00:00Z"), PageType: "post", WordCount: 1250, Aliases: []string{"/old"},
	},
}

func TestJSONInEveryLayout(t *testing.T) {
	line := strings.TrimSpace(jsonLines(fullEvent))
	var pretty bytes.Buffer
	if err := json.Indent(&pretty, []byte(line), "", "  "); err != nil {
		t.Fatal(err)
	}
	for _, one := range []string{line, pretty.String()} {
		for _, text := range []string{one + "\n" + one, "[" + one + "," + one + "]", "[\n" + one + ",\n" + one + "\n]\n", one + ",\n" + one + ",\n"} {
			expectEvents(t, text, fullEvent, fullEvent)
		}
	}
}

func TestJSONValuesAsProgramsWriteThem(t *testing.T) {
	want := sampleView
	want.ID, want.Visitor, want.Familiarity, want.EngagedSecs = "12345678901234567890", "-8723498273498273498", model.NewReader, 12
	want.Metas = &model.Metas{Authors: []string{"Roe, Sam"}, Tags: []string{"2025", "é🌊"}}
	expectEvents(t, ` { "id": 12345678901234567890, "ts": 1.740996e12, "url": "https:\/\/example.com\/\u0061", "visitor": -8723498273498273498, "referrer": null,`+
		` "returning": "false", "engaged_secs": 12.0, "own": {"url": ["}"]}, "metas": {"authors": "Roe, Sam", "tags": [2025, null, "\u00e9\ud83c\udf0a"]} }`, want)
}

func TestABadJSONLineCostsOnlyItself(t *testing.T) {
	good := samples[format.JSON]
	for line, want := range map[string]string{
		`{"ts":1740996000,"url":"/a`:            "not valid JSON",
		`{"ts":1740996000,"url":"/a"} trailing`: "not valid JSON",
		`"/a"`:                                  "expected a JSON object",
		`{"ts":1740996000}`:                     "url is missing",
		`{"url":"/a"}`:                          "ts is missing",
		`{"ts":"soon","url":"/a"}`:              `ts: "soon" is not a time`,
		`{"ts":1740996000,"url":5}`:             "url: expected a string",
		`{"ts":1740996000,"url":"/a","returning":"perhaps"}`:                  "returning:",
		`{"ts":1740996000,"url":"/a","engaged_secs":1.5}`:                     "engaged_secs:",
		`{"ts":1740996000,"url":"/a","metas":[]}`:                             "metas must be an object",
		`{"ts":1740996000,"url":"/a","segment":"caf\xE9"}`:                    "segment is not valid UTF-8",
		`{"a":` + strings.Repeat("[", 1000) + strings.Repeat("]", 1000) + `}`: "the JSON is nested",
	} {
		expectOutline(t, good+"\n"+line+"\n"+good, "1 ok", "3 "+want, "4 ok")
		expectOutline(t, line+"\n"+good, "1 "+want, "2 ok")
	}
}

func TestStrayBytesFromABrowserAreReplaced(t *testing.T) {
	want := sampleView
	want.Referrer, want.UserAgent = "https://example.org/caf\uFFFD", `é "q"`
	for _, stray := range []string{"\xe9", `\xE9`} {
		expectEvents(t, `{"ts":1740996000,"url":"https://example.com/a","referrer":"https://example.org/caf`+stray+`","user_agent":"\xC3\xA9 \x22q\x22"}`, want)
	}
}

func TestABodyNeedsNoTime(t *testing.T) {
	for body, want := range map[string]int{`{"url":"/a"}`: 1, `[{"url":"/a"},{"url":"/a"}]`: 2, " [ ] ": 0, "": 0} {
		got := 0
		err := format.ReadBody([]byte(body), nil, func(record *format.Record) error {
			got++
			return record.Err
		})
		if err != nil || got != want {
			t.Errorf("%q gave %d events, %v", body, got, err)
		}
	}
}

func TestReadMetas(t *testing.T) {
	got, err := format.ReadMetas([]byte(`{"title":"Tides","pub_date":"2025-03-01"}`), berlin)
	if err != nil || !got.Equal(&model.Metas{Title: "Tides", PubDate: at("2025-02-28T23:00:00Z")}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := format.ReadMetas([]byte(`{"tags":{}}`), nil); model.CodeOf(err) != model.Invalid {
		t.Errorf("an object passed for tags: %v", err)
	}
}

func TestParselyPipeline(t *testing.T) {
	const common = `{"apikey":"www.example.com","event_id":"0x01","url":"https://example.com/a","ts_action":"2025-03-03 10:00:00",`
	base := model.Submission{ID: "0x01", Site: "example.com", URL: sampleView.URL, Time: sampleView.Time} // UTC, whatever the site's zone
	for rest, change := range map[string]func(*model.Submission){
		`"action":"heartbeat","engaged_time_inc":12,"visitor_site_id":"v","ua_devicetype":"tablet","ip_country":"CA","referrer":null}`: func(s *model.Submission) {
			s.Action, s.EngagedSecs, s.Visitor, s.Device, s.Country = "heartbeat", 12, "v", "tablet", "CA"
		},
		`"metadata":true,"metadata_title":"A","metadata_authors":["B"],"metadata_tags":null,"metadata_page_type":"frontpage","metadata_pub_date_tmsp":1740808800000}`: func(s *model.Submission) {
			s.Metas = &model.Metas{Title: "A", Authors: []string{"B"}, PageType: "index", PubDate: at("2025-03-01T06:00:00Z")}
		},
		`"action":"videostart","metadata_title":"The video's"}`:                   func(s *model.Submission) { s.Action = "videostart" },
		`"visitor_site_id":"OPTOUT","visitor_ip":"0.0.0.0","ua_devicetype":"tv"}`: func(*model.Submission) {},
		`"session_id":1,"session_last_session_timestamp":0}`:                      func(s *model.Submission) { s.Familiarity = model.NewReader },
		`"session_id":2,"session_last_session_timestamp":1740808800000}`:          func(s *model.Submission) { s.Familiarity = model.ReturningReader },
		`"session_id":2.0,"session_last_session_timestamp":1.7408088E12}`:         func(s *model.Submission) { s.Familiarity = model.ReturningReader },
		`"session_id":"1","session_last_session_timestamp":null}`:                 func(s *model.Submission) { s.Familiarity = model.NewReader },
		`"session_id":9,"ts_session_last":"2025-01-01 00:00:00","extra_data":{}}`: func(s *model.Submission) { s.Familiarity = model.NewReader },
	} {
		want := base
		change(&want)
		expectEvents(t, common+rest, want)
	}
}
