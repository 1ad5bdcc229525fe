package ingest

import (
	"cmp"
	"context"

	"byline/internal/model"
	"byline/rollup"
)

// Documents returns the follower of a site that this worker owns. It is good until the site's epoch ends.
func (w *Worker) Documents(ctx context.Context, siteID string) (*rollup.Site, error) {
	notOwned := model.Errorf(model.Unavailable, "this worker does not own the site")
	if !w.Owns(siteID) {
		return nil, notOwned
	}
	writer, _, err := w.writerOf(ctx, siteID)
	if writer == nil {
		return nil, cmp.Or(err, notOwned)
	}
	return writer.documents, nil
}
