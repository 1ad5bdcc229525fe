package rollup

import (
	"slices"

	"byline/internal/layout"
	"byline/internal/model"
	"byline/internal/pages"
	"byline/internal/rules"
)

// buildList brings shards of the searchable list of pages up to date.
func (b *build) buildList(shards uint64) error {
	scope := field(layout.ScopeField, layout.Scope(b.generation.ID, layout.Pages, layout.PageProjection.Kind)) +
		field(layout.Field(model.SiteThing), b.generation.Domains[0])
	site := rules.Of(b.generation)
	for shard := range pages.Shards {
		if shards&(1<<shard) == 0 {
			continue
		}
		stored, err := b.manifests(layout.Pages, 0, shard, shard)
		if err != nil {
			return err
		}
		articles, err := b.pages.Shard(b.ctx, shard)
		if err != nil {
			return err
		}
		err = b.replace(stored, layout.Pages, shard, layout.Period(layout.Pages), false, func(r *rewrite) (err error) {
			for i := 0; i < len(articles) && err == nil; i++ {
				key, metas := articles[i].Key, &articles[i].Metas
				if link, _ := site.Link(key); link.Page != key { // another generation's spelling
					continue
				}
				labels := slices.Concat(metas.Authors, []string{metas.Section}, metas.Tags)
				d := document("{" + scope + articleFields(key, metas) + field("title", metas.Title) + field("labels", labels))
				err = r.put(d.end(), key)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
