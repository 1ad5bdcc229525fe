package format_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"byline/ingest/format"
	"byline/internal/model"
)

const browser = "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0"

var (
	berlin, _ = time.LoadLocation("Europe/Berlin")
	options   = format.Options{Domain: "example.com", Zone: berlin}
)

func at(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t.UTC()
}

func readAll(r io.Reader, opts format.Options) (records []format.Record, name string, err error) {
	name, err = format.ReadFile(r, opts, func(record *format.Record) error {
		records = append(records, *record)
		return nil
	})
	return records, name, err
}

func read(t *testing.T, text string) []format.Record {
	t.Helper()
	records, _, err := readAll(strings.NewReader(text), options)
	if err != nil {
		t.Fatalf("%.200q: %v", text, err)
	}
	return records
}

// expectEvents fails unless text holds exactly these events, beside skipped records.
func expectEvents(t *testing.T, text string, want ...model.Submission) {
	t.Helper()
	var got []model.Submission
	for _, record := range read(t, text) {
		if record.Err != nil {
			t.Errorf("%q: line %d: %v", text, record.Line, record.Err)
		} else if record.Skip == "" {
			got = append(got, record.Submission)
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%q\ngave\n%swant\n%s", text, jsonLines(got...), jsonLines(want...))
	}
}

// expectOutline compares each record's line and fate: "1 ok", "2 feed", or "3 " and the start of an error.
func expectOutline(t *testing.T, text string, want ...string) {
	t.Helper()
	var got []string
	for i, record := range read(t, text) {
		fate := fmt.Sprint(record.Line, " ok")
		if record.Err != nil {
			fate = fmt.Sprint(record.Line, " ", record.Err)
		} else if record.Skip != "" {
			fate = fmt.Sprint(record.Line, " ", record.Skip)
		}
		if i < len(want) && strings.HasPrefix(fate, want[i]) {
			fate = want[i]
		}
		got = append(got, fate)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%.300q\ngave %q\nwant %q", text, got, want)
	}
}

func jsonLines(events ...model.Submission) string {
	var text []byte
	for _, event := range events {
		text = format.AppendEvent(text, &event)
	}
	return string(text)
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

// samples holds one view of /a, in every format.
var samples = map[string]string{
	format.JSON:      `{"ts":"2025-03-03T10:00:00Z","url":"https://example.com/a"}` + "\n",
	format.CSV:       "ts,url\n2025-03-03T10:00:00Z,https://example.com/a\n",
	format.AccessLog: `- - - [03/Mar/2025:10:00:00 +0000] "GET /a HTTP/1.1" 200 5` + "\n",
	format.Caddy:     `{"ts":1740996000,"request":{"method":"GET","uri":"/a"},"status":200}` + "\n",
	format.Parsely:   `{"ts_action":"2025-03-03 10:00:00","url":"https://example.com/a"}` + "\n",
}

var sampleView = model.Submission{Time: at("2025-03-03T10:00:00Z"), URL: "https://example.com/a"}

func TestEveryFormatIsRecognisedHoweverItWasSaved(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil)
	for want, text := range samples {
		records, got, _ := readAll(iotest.OneByteReader(strings.NewReader(text)), options)
		if got != want || records[0].Format != want || records[0].Bytes < len(sampleView.URL) || records[0].Local {
			t.Errorf("%s was taken for %q: %+v", want, got, records)
		}
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, saved := range []string{
			text, "\uFEFF" + text, utf16, strings.TrimSpace(text), "\n\n" + text + "\n \n",
			strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"),
			gzipped(text), gzipped(text[:20]) + gzipped(text[20:]), string(encoder.EncodeAll([]byte(text), nil)),
		} {
			expectEvents(t, saved, sampleView)
		}
	}
	const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x00\x24\x7f\x4b\x00\x00\x12\x59\x80\x00\x10\x00\x05\xe5\xb0\x2a\x46\xde" +
		"\x40\x20\x00\x31\x41\xa3\x46\x83\x20\x34\x29\xa9\xa6\xd4\x3d\x4c\x7a\x4d\x4d\xa9\xe8\x2c\x7a\x18\xca\x56\x57\xba" +
		"\x60\x02\x3f\x7b\x85\x14\x57\x77\xfb\x4d\xfc\x11\x93\x42\x46\xc5\xdc\x91\x4e\x14\x24\x00\x09\x1f\xd2\xc0"
	expectEvents(t, bzipped, sampleView)
}

func TestAFileThatCannotBeReadSaysWhy(t *testing.T) {
	packed := gzipped(strings.Repeat(samples[format.JSON], 100))
	for text, want := range map[string]string{
		"Dear editor,\n":                    "unknown format",
		"PK\x03\x04":                        "save the sheet as CSV",
		"\xfd7zXZ\x00":                      "xzcat",
		packed[:len(packed)-12]:             "truncated",
		packed[:len(packed)-8] + "abcdefgh": "damaged",
		"[" + samples[format.JSON] + ",":    "does not close",
		"url,visitor\n/a,v\n":               "no ts column",
		"ts,url,URL\n":                      "two url columns",
		"date,url,count\n":                  "holds totals",
		"ts,url,event_type\n":               "name it action",
		"date,url,Page views\n":             "holds totals",
		"ts,url\n01/02/2025,/a\n":           "line 2: ts: \"01/02/2025\" is ambiguous: its numbers could be in another order; give --date-order",
		"ts,url\n25-03-14 10:00,/a\n":       "ambiguous",
	} {
		_, _, err := readAll(strings.NewReader(text), options)
		if model.CodeOf(err) != model.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", text, err, want)
		}
	}
}

func TestACutFileYieldsNoHalfLine(t *testing.T) {
	cut := io.MultiReader(strings.NewReader("ts,url\n1740996000,/whole\n1740996000,/ha"), iotest.ErrReader(io.ErrUnexpectedEOF))
	records, _, err := readAll(cut, options)
	if err == nil || len(records) != 1 || records[0].Submission.URL != "/whole" {
		t.Errorf("got %+v, %v", records, err)
	}
}

func TestTheVisitorsErrorEndsTheReading(t *testing.T) {
	enough, calls := errors.New("enough"), 0
	_, err := format.ReadFile(strings.NewReader(strings.Repeat(samples[format.JSON], 3)), options, func(*format.Record) error {
		calls++
		return enough
	})
	if !errors.Is(err, enough) || calls != 1 {
		t.Errorf("got %v after %d records", err, calls)
	}
}

func TestAnOverlongRecordCostsOnlyItself(t *testing.T) {
	long, event := strings.Repeat("x", 5*format.MaxRecordBytes), strings.TrimSpace(samples[format.JSON])
	const tooLong = " the record is longer"
	expectOutline(t, event+"\n"+long+"\n"+event, "1 ok", "2"+tooLong, "3 ok")
	expectOutline(t, "["+event+`,{"url":"`+long+`"},`+event+"]", "1 ok", "2"+tooLong, "3 ok")
	expectOutline(t, "ts,url\n1740996000,"+long+"\n1740996000,/a", "2"+tooLong, "3 ok")
}

// Records keep their text and their numbers when the reader's window moves on.
func TestALongFileLosesNothing(t *testing.T) {
	const count = 6000
	padding := strings.Repeat("x", 1000)
	for _, layout := range [][3]string{
		{"\n", `{"ts":1740996000,"url":"/%d","more":"%s"}` + "\n", ""},
		{"[{},", `{"ts":1740996000,"url":"/%d","more":"%s"},`, "]"},
		{"ts,url,more\n", "1740996000,/%d,\"%s\"\n", ""},
	} {
		text := bytes.NewBufferString(layout[0])
		for n := range count {
			fmt.Fprintf(text, layout[1], n, padding)
		}
		records := read(t, text.String()+layout[2])
		for n, record := range records[len(records)-count:] {
			if record.Submission.URL != fmt.Sprint("/", n) || record.Line != n+2 {
				t.Fatalf("%q: record %d is %+v", layout, n, record)
			}
		}
	}
}

func TestALastLineThatIsStillBeingWrittenIsRejected(t *testing.T) {
	const logged = `10.0.0.1 - - [03/Mar/2025:10:00:00 +0000] "GET /a HTTP/1.1" 200 5 "-" "Mozilla/5.0 Firefox/130.0" "203.0.`
	for _, text := range []string{"ts,url,visitor\n1740996000,/whole,v\n1740996000,/ha", logged + "113.7\"\n" + logged} {
		records, _, err := readAll(strings.NewReader(text), options)
		if err != nil || len(records) != 2 || records[0].Err != nil || records[1].Err == nil || !strings.Contains(records[1].Err.Error(), "cut short") {
			t.Errorf("%q gave %+v, %v", text, records, err)
		}
	}
}
