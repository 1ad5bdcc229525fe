package upkeep_test

import (
	"fmt"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/naive"
)

func TestADaysSecretIsInNoBackupAndExpires(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.addSite("news.example", "")
	secrets := func(n node) int {
		view, err := n.Catalog.Latest(t.Context())
		n.Must(err)
		return len(catalog.DaySecrets.List(view))
	}
	n.Must(n.Catalog.Update(t.Context(), func(draft *catalog.View) error {
		return catalog.DaySecrets.Put(draft, model.Date(now).String(), catalog.DaySecret{Day: model.Date(now), Secret: []byte("secret")})
	}))
	backup := t.TempDir()
	n.run("backup", backup)
	if restored := start(t, apptest.With(func(config *app.Config) { config.Restore = backup })); secrets(restored) != 0 || secrets(n) != 1 {
		t.Errorf("the copy has %d secrets, and the original %d", secrets(restored), secrets(n))
	}
	n.SetTime(now.AddDate(0, 0, 2))
	eventually(t, "the secret is deleted", func() bool { return secrets(n) == 0 })
}

func TestARestoreGivesTheSameReports(t *testing.T) {
	t.Parallel()
	key := withKey("a master key of at least 32 characters")
	origin := start(t, key)
	sites := []*naive.Site{origin.addSite("news.example", "one"), origin.addSite("rival.example", "two")}
	for i := range 60 {
		site := sites[i%3%2]
		at := []time.Time{longAgo, now.AddDate(0, 0, -3), now.Add(-20 * time.Minute), now}[i%4]
		origin.send(site, visit(site, fmt.Sprint("reader", i%11), at.Add(-time.Duration(i)*time.Second), fmt.Sprint(i%7))...)
	}
	origin.run("erase", "--site", sites[0].Domain, "--visitor", "reader3")
	sites[0].Forget(func(e naive.Event) bool { return e.Visitor == "reader3" })
	origin.syncAndCompare(sites...)
	backup, exported := t.TempDir(), t.TempDir()
	origin.run("backup", backup)
	origin.run("export", "--site", sites[0].Domain, "--to", exported)
	origin.Stop()
	apptest.DeleteIndices(t, origin.Prefix)

	restore := apptest.With(func(config *app.Config) { config.Restore = backup })
	for name, options := range map[string][]apptest.Option{"embedded": {key, restore}, "cluster": {key, restore, apptest.Cluster}} {
		t.Run(name, func(t *testing.T) {
			restored := start(t, options...)
			restored.syncAndCompare(sites...)
			printed, _ := restored.try("export", "--site", sites[0].Domain, "--to", exported)
			wantText(t, printed, "before a restore")
		})
	}
}
