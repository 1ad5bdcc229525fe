package pages

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store/pebblestore"
)

const (
	story, oldSlug, amp           = "https://news.example/story", "https://news.example/old", "https://news.example/copy"
	readOn              model.Day = 20_000
)

type fixture struct {
	*testing.T
	*Table
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func newFixture(t *testing.T) fixture {
	f := fixture{T: t}
	s, err := pebblestore.Open("store", pebblestore.Options{FS: vfs.NewMem()})
	f.must(err)
	t.Cleanup(func() { s.Close() })
	l, err := ledger.Take(t.Context(), s, "site")
	f.must(err)
	f.must(l.Update(t.Context(), func(tx *ledger.Tx) error {
		tx.Generations["g"] = ledger.NewProgress(model.Generation{ID: "g", Timezone: "UTC", Domains: []string{"news.example"}}, ledger.Edges{})
		return nil
	}))
	f.Table = NewTable(l)
	return f
}

func (f fixture) describe(url string, trust model.Trust, millis int64, metas model.Metas) {
	f.must(f.Describe(f.Context(), []model.Description{{URL: url, Metas: metas, Trust: trust, Millis: millis}}))
}

func (f fixture) article(key string) *Page {
	resolutions, err := f.Resolve(f.Context(), []Use{{key, readOn, readOn}})
	f.must(err)
	return resolutions[0].Article
}

func TestTheMostTrustedLatestClaimWinsInAnyOrder(t *testing.T) {
	claims := []model.Description{
		{Trust: model.TrustTracker, Millis: 9, Metas: model.Metas{Title: "from a browser", Tags: []string{"spam"}}},
		{Trust: model.TrustCrawler, Millis: 8, Metas: model.Metas{Title: "crawled", Section: "crawled", WordCount: 700}},
		{Trust: model.TrustEvent, Millis: 1, Metas: model.Metas{Title: "first", Section: "news"}},
		{Trust: model.TrustEvent, Millis: 2, Metas: model.Metas{Title: "second"}},
	}
	want := model.Metas{Title: "second", Section: "news", WordCount: 700}
	for seed := range uint64(20) {
		f := newFixture(t)
		for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(claims)) {
			f.describe(story, claims[i].Trust, claims[i].Millis, claims[i].Metas)
		}
		if got := f.article(story).Metas; !got.Equal(&want) {
			t.Fatalf("seed %d: got %+v", seed, got)
		}
	}
}

func TestOnlyAChangeThatCountsDirtiesTheDaysThatAPageWasRead(t *testing.T) {
	f := newFixture(t)
	dirty := func() map[model.Day]ledger.Dirt { return f.ledger.Head().Generations["g"].Dirty }
	f.describe(story, model.TrustEditor, 1, model.Metas{Title: "a", Section: "news"})
	f.article(story)
	if f.describe(story, model.TrustEditor, 2, model.Metas{Title: "b", Section: "news"}); len(dirty()) != 0 {
		t.Fatalf("a new headline dirtied %v", dirty())
	}
	f.describe(story, model.TrustEditor, 3, model.Metas{Title: "b", Section: "sport"})
	if len(dirty()) != 1 || !slices.Equal(dirty()[readOn].Pages, []uint64{Hash(story)}) {
		t.Fatalf("a new section dirtied %v", dirty())
	}
}

func TestAliasesFollowAChainAndAnArticleThatGetsItsAddressBack(t *testing.T) {
	f := newFixture(t)
	want := func(article string) {
		t.Helper()
		for _, key := range []string{story, oldSlug, amp} {
			if got := f.article(key).Key; got != article {
				t.Fatalf("%s counts as %s, want %s", key, got, article)
			}
		}
	}
	f.describe(oldSlug, model.TrustEditor, 1, model.Metas{Aliases: []string{amp}})
	f.describe(story, model.TrustEditor, 2, model.Metas{Aliases: []string{oldSlug}})
	want(story)
	f.describe(oldSlug, model.TrustEditor, 3, model.Metas{Aliases: []string{amp, story}})
	want(oldSlug)

	var listed []string
	for shard := range Shards {
		articles, err := f.Shard(t.Context(), shard)
		f.must(err)
		for _, article := range articles {
			listed = append(listed, article.Key)
		}
	}
	if !slices.Equal(listed, []string{oldSlug}) {
		t.Errorf("the articles are %q", listed)
	}
	corrected := f.ledger.Head().Corrected
	if f.describe(oldSlug, model.TrustEditor, 4, model.Metas{Aliases: []string{amp, story}}); f.ledger.Head().Corrected != corrected {
		t.Error("saying the same again has the article's history rebuilt")
	}
	f.describe(story, model.TrustEditor, 5, model.Metas{Aliases: []string{oldSlug}})
	if want(story); f.ledger.Head().Corrected == corrected {
		t.Error("moving once more has nothing rebuilt")
	}
}

func TestAnAliasThatIsGivenUpGoesBackToWhoStillListsIt(t *testing.T) {
	f := newFixture(t)
	for i, step := range []struct {
		article string
		aliases []string
		want    string
	}{{story, []string{oldSlug}, story}, {amp, []string{oldSlug}, amp}, {amp, nil, story}, {story, nil, oldSlug}} {
		f.describe(step.article, model.TrustEditor, int64(1+i), model.Metas{Aliases: step.aliases})
		if got := f.article(oldSlug).Key; got != step.want {
			t.Fatalf("after step %d it counts as %s, want %s", i, got, step.want)
		}
	}
}
