package workload

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"byline/internal/model"
)

const (
	freshShare = 0.7
	// The older articles' dates count back from a fixed day, 1 January 2025, so that they never change.
	olderBefore = 1735689600000
	olderYears  = 8
	// Every so many ranks among the older articles, a front page takes the place.
	frontSpacing = 40
	// The most read of the older articles are this many ranks from the pole of the Zipf curve.
	olderHead = 8
)

// Salts keep apart the dice of things that are numbered alike.
const (
	loyalSalt = iota + 1
	articleSalt
	appealSalt
)

// Article is a page of a site. Its URL is spelled as reports spell it.
type Article struct {
	URL       string
	Metas     model.Metas
	described model.Day
}

// library numbers a site's fresh articles by their time of publication, and the older ones from -1 down.
type library struct {
	Site
	spacing  float64 // milliseconds between articles
	articles map[int64]*Article
}

func newLibrary(site Site) library {
	return library{site, model.DayMillis / site.ArticlesPerDay, map[int64]*Article{}}
}

func (l *library) choose(d *dice, millis int64) *Article {
	number := -1 - int64(d.zipf(l.OlderArticles, l.Skew, olderHead))
	if d.chance(freshShare) {
		number = l.fresh(d, millis)
	}
	article := l.articles[number]
	if article == nil {
		article = l.write(number)
		l.articles[number] = article
	}
	return article
}

// fresh favours the last hours' articles, and among them the few with great appeal.
func (l *library) fresh(d *dice, millis int64) int64 {
	for {
		age := d.exponential(7 * model.HourMillis)
		if d.chance(0.35) {
			age *= 5
		}
		number := int64((float64(millis) - age) / l.spacing)
		if appeal := newDice(l.Seed, uint64(number), appealSalt); d.chance(1 / (1 + 20*appeal.float())) {
			return number
		}
	}
}

func (l *library) write(number int64) *Article {
	if rank := int(-1 - number); rank >= 0 && rank%frontSpacing == 0 && rank/frontSpacing <= len(desks) {
		return l.front(rank / frontSpacing)
	}
	d := newDice(l.Seed, uint64(number), articleSalt)
	published := int64(float64(number) * l.spacing)
	if number < 0 {
		published = olderBefore - int64(d.below(olderYears*365*model.DayMillis))
	}
	author := d.zipf(l.Authors, 1, 10)
	desk := desks[author%len(desks)] // writers keep to their beat, mostly
	if d.chance(0.2) {
		desk = pick(&d, desks)
	}
	topic, place := pick(&d, desk.topics), pick(&d, places)
	metas := model.Metas{
		Title: headline(&d, topic, place), Authors: []string{byline(author)}, Section: desk.name,
		Tags:    []string{topic, place, favour(&d, formats)},
		PubDate: time.UnixMilli(published).UTC().Truncate(time.Second), PageType: "post", WordCount: 250 + int(d.exponential(650)),
	}
	if second := byline(d.below(l.Authors)); d.chance(0.12) && !slices.Contains(metas.Authors, second) {
		metas.Authors = append(metas.Authors, second)
	}
	serial := strconv.FormatInt(max(2*number, -2*number-1), 36)
	return &Article{URL: "https://" + l.Domain + "/" + slug(desk.name) + "/" + slug(metas.Title) + "-" + serial, Metas: metas}
}

// front returns the home page for 0, and then each section's.
func (l *library) front(n int) *Article {
	if n == 0 {
		return &Article{URL: "https://" + l.Domain + "/", Metas: model.Metas{Title: "Home", PageType: "index"}}
	}
	name := desks[n-1].name
	return &Article{URL: "https://" + l.Domain + "/" + slug(name), Metas: model.Metas{Title: name, Section: name, PageType: "index"}}
}

func headline(d *dice, topic, place string) string {
	text := fmt.Sprintf(pick(d, headlines), topic, place, pick(d, numbers))
	return strings.ToUpper(text[:1]) + text[1:]
}

// byline returns a name that nobody would take for a real person's.
func byline(n int) string {
	given := n % len(givenNames)
	return givenNames[given] + " " + familyNames[(n/len(givenNames)+given)%len(familyNames)]
}

func slug(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r < 'a' || r > 'z' }), "-")
}
