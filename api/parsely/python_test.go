package parsely_test

import (
	"os/exec"
	"strings"
	"testing"
)

const clientScript = `
import sys
sys.path.insert(0, sys.argv[1])
from datetime import date
from parsely.parsely import Parsely

root, secret = sys.argv[2:]
api = Parsely("example.com", secret=secret, root=root)
def show(rows, name): print(", ".join("%s %s" % (getattr(row, name), row.hits) for row in rows))

show(api.analytics(limit=2), "title")
show(api.analytics("authors", limit=2), "name")
show(api.analytics(start=date(2025, 3, 10), end=date(2025, 3, 10)), "title")
show([api.post_detail("https://example.com/moon", days=3)], "title")
show(api.meta_detail("Ada"), "title")
show(api.referrers("search"), "name")
show(api.referrers_meta("social"), "title")
print([post.title for post in api.search("kelp")], api.related("https://example.com/tides")[0].title)
try:
    Parsely("example.com", secret="wrong", root=root)
except ValueError as refusal:
    print(refusal)
`

func (f *fixture) testPythonClient(t *testing.T) {
	dir := t.TempDir()
	install := exec.Command("python3", "-m", "pip", "install", "--quiet", "--target", dir, "python-parsely==1.5.0", "tornado==6.6.3", "six==1.17.0")
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("pip install: %v: %s", err, output)
	}
	output, err := exec.Command("python3", "-W", "ignore", "-c", clientScript, dir, f.URL+"/v2", f.secret).CombinedOutput()
	want := strings.Join([]string{
		"Why tides turn 4, The moon and the tides 3",
		"Bo 7, Ada 4",
		"The vote 1",
		"The moon and the tides 3",
		"Why tides turn 4",
		"google 2",
		"The moon and the tides 2, Why tides turn 1",
		"['Kelp'] The moon and the tides",
		"Authentication failed",
	}, "\n")
	if got := strings.TrimSpace(string(output)); err != nil || got != want {
		t.Errorf("%v: the client printed\n%s\nwant\n%s", err, got, want)
	}
}
