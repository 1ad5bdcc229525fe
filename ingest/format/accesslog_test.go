package format_test

import (
	"testing"

	"byline/internal/model"
)

const stamp = " [03/Mar/2025:11:00:00 +0100] "

func logged(who, request string) string {
	return who + stamp + request + ` "-" "` + browser + "\"\n"
}

func TestWhoAskedOfWhichHost(t *testing.T) {
	for who, want := range map[string][2]string{
		"2001:db8::9 - -":                                  {"2001:db8::9", ""},
		"example.com 2001:db8::9 - -":                      {"2001:db8::9", "example.com"},
		"www.example.com:443 2001:db8::9 - -":              {"2001:db8::9", "example.com"},
		"example.com:80 client.example.net - -":            {"client.example.net", "example.com"},
		"_ 203.0.113.7 - -":                                {"203.0.113.7", ""},
		"10.0.0.1:80 203.0.113.7 - -":                      {"203.0.113.7", ""},
		"203.0.113.7 - Sam Roe":                            {"203.0.113.7", ""},
		"203.0.113.7 ident sam":                            {"203.0.113.7", ""},
		"example.com 203.0.113.7, 10.0.0.1 - -":            {"203.0.113.7", "example.com"},
		"Mar  3 11:00:00 web1 nginx.site: 203.0.113.7 - -": {"203.0.113.7", ""},
		"web-1  | 203.0.113.7 - -":                         {"203.0.113.7", ""},
	} {
		view := sampleView
		view.IP, view.Site, view.UserAgent = want[0], want[1], browser
		expectEvents(t, logged(who, `"GET /a HTTP/2.0" 200 512`), view)
	}
}

func TestANetworksLogNamesEachSite(t *testing.T) {
	got := read(t, logged("other.example:443 203.0.113.7 - -", `"GET /a HTTP/1.1" 200 1`))[0].Submission
	if got.Site != "other.example" || got.URL != "https://other.example/a" {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyASuccessfulRequestForAPageIsAView(t *testing.T) {
	for request, want := range map[string]string{
		`"GET /a HTTP/1.1" 304 -`:                   "ok",
		`"GET /%F0%9F%8E%89 HTTP/3" 200 1`:          "ok",
		`"GET http://example.com/a HTTP/1.1" 200 1`: "ok",
		`"OPTIONS * HTTP/1.0" 200 -`:                "not a page",
		`"HEAD /a HTTP/1.1" 200 0`:                  "not a page",
		`"POST /a HTTP/1.1" 200 1`:                  "not a page",
		`"GET /a HTTP/1.1" 206 1`:                   "not a page",
		`"-" 408 -`:                                 "not a page",
		`"\x16\x03\x01" 400 0`:                      "not a page",
		`"GET /a HTTP/1.1" 301 1`:                   "redirect",
		`"GET /a HTTP/1.1" 404 1`:                   "failed request",
		`"GET /a.css HTTP/1.1" 200 1`:               "asset",
		`"GET /feed/ HTTP/1.1" 200 1`:               "feed",
	} {
		expectOutline(t, logged("203.0.113.7 - -", request), "1 "+want)
	}
	expectOutline(t, "203.0.113.7 - -"+stamp+`"GET /a HTTP/1.1" 200 1 "-" "-"`, "1 bot")
}

func TestLogEscapesAndStrayBytes(t *testing.T) {
	want := sampleView
	want.IP, want.Referrer, want.UserAgent = "203.0.113.7", "https://example.org/caf\uFFFD", `é "q" \`
	for _, tail := range []string{
		"\"https://example.org/caf\xe9\" \"é \\\"q\\\" \\\\\"",
		`"https://example.org/caf\xE9" "\xC3\xA9 \x22q\x22 \x5C" "-" rt=0.004`,
	} {
		expectEvents(t, "203.0.113.7 - -"+stamp+`"GET /a HTTP/1.1" 200 1 `+tail, want)
	}
}

func TestBehindAProxyTheReaderIsTheLastPublicAddress(t *testing.T) {
	for client, want := range map[string]string{"10.0.0.1": "203.0.113.7", "198.51.100.1": "198.51.100.1"} {
		line := client + " - -" + stamp + `"GET /a HTTP/1.1" 200 1 "-" "` + browser + `" "192.0.2.1, 203.0.113.7:50001, 10.0.0.2"`
		if got := read(t, line)[0].Submission.IP; got != want {
			t.Errorf("from %s got %q, want %s", client, got, want)
		}
	}
}

func TestABadLogLineCostsOnlyItself(t *testing.T) {
	good := logged("203.0.113.7 - -", `"GET /a HTTP/1.1" 200 1`)
	expectOutline(t, good[30:]+good+good+`1 - - [someday] "GET /a HTTP/1.1" 200 1`+"\n"+good,
		"1 not an access log line", "2 ok", "3 ok", `4 "someday" is not a time`, "5 ok")
}

// A line that is still being written would count again, under another identity, once it is whole.
func TestNoPartOfALastLineIsAView(t *testing.T) {
	good := logged("203.0.113.7 - -", `"GET /a HTTP/1.1" 200 512`)
	for end := 1; end < len(good)-1; end++ {
		if last := read(t, good+good[:end])[1]; last.Err == nil {
			t.Errorf("%q passed", good[:end])
		}
	}
}

func TestCaddy(t *testing.T) {
	entry := func(uri, header, contentType string) string {
		return `{"level":"info","ts":1740996000.5,"logger":"http.log.access.log0","msg":"handled request","request":{"remote_ip":"10.0.0.1",` +
			`"client_ip":"203.0.113.7","method":"GET","host":"www.example.com","uri":"` + uri + `","headers":{` + header + `"User-Agent":["` + browser +
			`"]}},"status":200,"resp_headers":{"Content-Type":["` + contentType + `"]}}` + "\n"
	}
	expectEvents(t, entry("/a", `"Referer":["https://example.org/"],`, "text/html"), model.Submission{
		Time: at("2025-03-03T10:00:00.5Z"), URL: sampleView.URL, Site: "example.com", Referrer: "https://example.org/", UserAgent: browser, IP: "203.0.113.7",
	})
	expectOutline(t, `{"level":"info","ts":1740996000,"msg":"serving"}`+"\n"+entry("/avatar", "", "image/png")+
		entry("/a", `"Sec-Purpose":["prefetch;prerender"],`, "text/html"), "1 not a request", "2 asset", "3 prefetch")
}
