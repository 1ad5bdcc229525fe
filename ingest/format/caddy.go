package format

import (
	"net/http"
	"strings"

	"github.com/valyala/fastjson"
)

// readCaddy translates an entry of Caddy's JSON log.
func (e *jsonEvent) readCaddy(entry *fastjson.Value, domain string) {
	asked := entry.Get("request")
	// Errors and proxy traces repeat a request that has an access entry of its own.
	logger := string(entry.GetStringBytes("logger"))
	if asked == nil || logger != "" && !strings.HasPrefix(logger, "http.log.access") {
		e.record.Skip = skipNoRequest
		return
	}
	text := func(value *fastjson.Value, keys ...string) string { return e.keep(value.GetStringBytes(keys...)) }
	req := request{
		logsAgent:   asked.Exists("headers"),
		host:        text(asked, "host"),
		method:      text(asked, "method"),
		target:      text(asked, "uri"),
		status:      entry.GetInt("status"),
		referrer:    text(asked, "headers", "Referer", "0"),
		agent:       text(asked, "headers", "User-Agent", "0"),
		forwarded:   text(asked, "headers", "X-Forwarded-For", "0"),
		purpose:     text(asked, "headers", "Sec-Purpose", "0"),
		contentType: text(entry, "resp_headers", "Content-Type", "0"),
	}
	// The name has changed between versions; client_ip respects Caddy's trusted proxies.
	for _, key := range [...]string{"client_ip", "remote_ip", "remote_addr"} {
		if req.client == "" {
			req.client = text(asked, key)
		}
	}
	if req.method == "" || !entry.Exists("status") {
		e.fail(invalid("not a Caddy access entry: request.method or status is missing"))
		return
	}
	if req.status == 0 {
		req.status = http.StatusOK // no handler set one
	}
	req.fill(&e.record, domain)
	e.take("ts", aStringOrNumber, entry.Get("ts"))
}
