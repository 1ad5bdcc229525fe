package pages

import (
	"time"

	"byline/internal/model"
)

// Crawled returns when the crawler last described the page, or the zero time.
func (p *Page) Crawled() time.Time {
	for _, claim := range p.claims {
		if claim.trust == model.TrustCrawler {
			return time.UnixMilli(claim.millis)
		}
	}
	return time.Time{}
}
