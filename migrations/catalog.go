package migrations

import (
	"byline/internal/catalog"
	"byline/internal/model"
	"byline/internal/rules"
)

// catalogFormat is the newest that this binary understands. A catalog that names none has the first.
const catalogFormat = 1

const formats catalog.Table[int] = "format"

// CheckCatalog refuses a catalog that a newer Byline has changed. This one would lose the fields
// that it does not know, or add documents under older keys to those built by newer rules.
func CheckCatalog(view *catalog.View) error {
	if format, _ := formats.Get(view, catalog.Partition); format > catalogFormat {
		return model.Errorf(model.Conflict, "the catalog has format %d, from a newer Byline: upgrade this one", format)
	}
	for _, site := range view.SitesOf("") {
		for _, generation := range site.Generations {
			if generation.Rules > rules.Version {
				return model.Errorf(model.Conflict, "%s follows version %d of the rules, from a newer Byline: upgrade this one", site.Domain, generation.Rules)
			}
		}
	}
	return nil
}
