package cli_test

import (
	"fmt"
	"strings"

	"byline/api"
	"byline/ingest/importer"
)

func testImportAgain(s shell) {
	const command = "import --site again.example "
	first := request("03T10:00", "/a") + request("03T10:00", "/a") + request("03T10:01", "/b") + request("03T10:01", "/style.css")
	s.write("access.log", first)
	s.run(command+"~/access.log").exits(0, "Added the site again.example", "Imported 3 events, skipped 1 (", "rejected 0")
	s.views("again.example", 3)

	appended := first + request("03T10:01", "/b") + request("03T10:02", "/c")
	s.with(appended).run(command+"-").exits(0, "Imported 5 events")
	s.views("again.example", 5)

	s.write("logs/access.log.1.gz", appended)
	s.write("logs/new/overlapping.log", request("03T10:02", "/c")+request("04T09:00", "/d"))
	s.write("logs/access.log", "")
	s.write("logs/.DS_Store", "\x00\x01")
	s.run(command+"~/logs ~/access.log").exits(0, "Imported 10 events")
	s.views("again.example", 6)

	_, rest, _ := strings.Cut(request("05T10:00", "/a"), " ")
	s.with("10.0.0.1 "+rest).run(command+"-").exits(0, "X-Forwarded-For")
}

// Identical lines must stay apart, and bad lines in order, though several goroutines share a file.
func testImportOfManyChunks(s shell) {
	lines := make([]string, 30_000)
	for i := range lines {
		lines[i] = view("03T10:00", fmt.Sprintf("/%d", i%7))
		if i%20 == 0 {
			lines[i] = view("03T10:00", "/a", `"device":"fridge"`)
		}
	}
	s.write("many.jsonl", strings.Join(lines, "\n"))
	for range 2 {
		got := s.run("import --site many.example ~/many.jsonl").exits(1, "Imported 28500 events", "rejected 1500", "many.jsonl:19981:", "500 more bad lines")
		if strings.Contains(got.errors, "many.jsonl:20001:") {
			s.Error("the bad lines that are listed are not the first")
		}
		s.views("many.example", 28_500)
	}
}

func testImportFaults(s shell) {
	const command = "import --site faults.example "
	s.write("notes.txt", "Dear diary\n")
	s.write("empty.jsonl", "")
	s.write("assets.log", request("03T10:00", "/logo.png"))
	s.write("bad.jsonl", `{"url":"/a"}`)
	s.run(command+"~/notes.txt").exits(1, "~/notes.txt: unknown format")
	s.run(command+"~/empty.jsonl").exits(1, "nothing usable")
	s.run(command+"~/assets.log").exits(1, "nothing usable", "1 skipped")
	s.run(command+"~/bad.jsonl").exits(1, "~/bad.jsonl:1: ts is missing", "nothing usable")
	s.run(command+"~/absent.log").exits(1, "~/absent.log", "no such file")
	s.run(command+"~/assets.log ~/bad.jsonl --until soon").exits(1, `byline: ~/assets.log: until "soon"`)
	s.run("timeline --site faults.example").exits(1, "no site") // none of those added it

	s.write("mixed.jsonl", view("03T10:00", "/a")+"\n{oops\n\n"+view("03T10:00", "/b", `"engaged_secs":-1`)+"\n"+view("03T10:00", "/c"))
	s.run(command+"~/notes.txt ~/mixed.jsonl").exits(1, "~/mixed.jsonl:2: not valid JSON", "~/mixed.jsonl:4: engaged_secs", "Imported 2 events", "1 of 2 files failed")
	s.run(command+"~/mixed.jsonl").exits(1, "2 lines were rejected")
	s.views("faults.example", 2)

	packed := gzipped(view("05T10:00", "/a") + "\n")
	s.with(packed[:len(packed)-4]).run(command+"-").exits(1, "Imported 1 event,", "stdin: the file is truncated")
	s.views("faults.example", 3)
}

func testImportDates(s shell) {
	const command = "import --site dates.example --timezone Asia/Kolkata ~/sheet.csv "
	s.write("sheet.csv", "ts;url;title\n02/03/2025 00:10;/a;Early\n")
	s.run(command).exits(1, "line 2", "--date-order")
	s.run(command+"--date-order dmy --dry-run").exits(0, "would be added", "read as csv", "2 pageview dates.example 2025-03-01T18:40:00Z /a Early", "Would import 1 event")
	s.run("timeline --site dates.example").exits(1, "no site")

	s.run(command + "--date-order dmy").exits(0)
	s.with("ts,url\n2025-03-09 10:00,/b\n").run("import --site dates.example --dry-run -").exits(0, "2025-03-09T04:30:00Z")
	s.run("top page --site dates.example").exits(0, "--from 2025-03-02 --to 2025-03-02", "In all: 1 views")
	s.run("import --site dates.example --timezone UTC ~/sheet.csv").exits(1, "byline site set")
}

func testImportNetwork(s shell) {
	s.run("site add east.example --customer network --timezone Asia/Tokyo").exits(0)
	s.run("site add west.example --customer network --timezone America/Los_Angeles").exits(0)
	line := request("03T10:00", "/a")
	s.with("east.example:443 "+line+"www.west.example "+line+"blog.west.example "+line+"mail.elsewhere.example "+line+line).
		run("import --site east.example -").
		exits(0, "Imported 4 events (east.example: 2, west.example: 2)", "other site mail.elsewhere.example: 1")
	s.run("top page --site west.example").exits(0, "https://blog.west.example/a 1", "https://west.example/a 1")

	// Each site reads a time with no zone on its own clock.
	s.with("ts,url\n2025-03-20 00:00:00,https://east.example/z\n2025-03-20 00:00:00,https://west.example/z\n").run("import -").exits(0)
	s.run("export --site east.example").exits(0, "2025-03-19T15:00:00Z")
	s.run("export --site west.example").exits(0, "2025-03-20T07:00:00Z")
}

func testImportOverlap(s shell) {
	const command = "import --site overlap.example "
	s.run("site add overlap.example --timezone Europe/Berlin").exits(0)
	s.post("overlap.example", view("05T13:00", "/a"))
	s.write("access.log", request("04T10:00", "/a")+request("04T23:30", "/a")+request("05T15:00", "/a")+request("06T10:00", "/a"))

	const stop = "2025-03-05 of overlap.example is already counted"
	s.run(command+"~/access.log").exits(1, stop, "--until 2025-03-05T14:00:00+01:00", "--allow-overlap")
	s.run(command+"~/access.log --dry-run").exits(1, stop)
	s.run(command+"~/access.log --until 2025-03-05").exits(1, stop)
	s.views("overlap.example", 1)
	s.run(command+"~/access.log --until 2025-03-04").exits(0, "Imported 1 event,", "after --until: 3")
	s.run(command+"~/access.log --until 2025-03-05T14:00:00+01:00").exits(0, "Imported 2 events")
	s.views("overlap.example", 3)

	s.with(view("04T20:00", "/b")).run(command+"-").exits(1, "2025-03-04", "the log import")
	s.with(s.run("export --site overlap.example").exits(0).out).run(command+"-").exits(0, "Imported 3 events")
	s.views("overlap.example", 3)
	s.run(command + "~/access.log --allow-overlap").exits(0)
	s.views("overlap.example", 5)

	s.post("overlap.example", view("08T13:00", "/a"))
	s.post("overlap.example", view("09T13:00", "/a"))
	s.with(request("09T15:00", "/a")).run(command+"-").exits(1, "2025-03-09 of", "--until 2025-03-08T14:00:00+01:00")
}

func testImportUndo(s shell) {
	const command = "import --site undo.example --json "
	s.write("one.log", request("03T10:00", "/a")+request("04T10:00", "/shared"))
	s.write("two.log", request("04T10:00", "/shared")+request("05T10:00", "/b"))
	s.write("three.jsonl", view("06T10:00", "/c"))
	first := decode[importer.Outcome](s.run(command + "~/one.log ~/three.jsonl"))
	second := decode[importer.Outcome](s.run(command + "~/two.log"))
	s.views("undo.example", 4)
	s.run("import --list --site undo.example").exits(0, first.ID+" undo.example json, log 2025-03-03T10:00:00Z 2025-03-06T10:00:00Z", "-two.log")

	s.run("import --undo "+first.ID).exits(0, "undo.example")
	s.views("undo.example", 2)
	if left := decode[api.List[importer.Import]](s.run(command + "--list")).Rows; len(left) != 1 || left[0].ID != second.ID {
		s.Errorf("the imports are %v", left)
	}
	s.run("import --site undo.example --undo "+first.ID).exits(1, "no import")

	s.run(command + "~/one.log").exits(0)
	s.views("undo.example", 3)
}
