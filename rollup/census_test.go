package rollup

import (
	"testing"

	"github.com/valyala/fastjson"

	"byline/internal/layout"
)

func TestACensusReadsLargeSumsExactly(t *testing.T) {
	found := census{}
	err := found.read(layout.Day, fastjson.MustParse(`{"site": {"doc_count": 1, "page_views": {"value": 1.5852581E7}, "engaged_secs": {"value": 1.1063073E7}}}`))
	if err != nil || found[fact{layout.Day, "site", "page_views"}] != 15852581 || found[fact{layout.Day, "site", "engaged_secs"}] != 11063073 {
		t.Errorf("got %v, %v", found, err)
	}
	if found.read(layout.Day, fastjson.MustParse(`{"site": {"page_views": {"value": 1.5}}}`)) == nil {
		t.Error("a fraction passed for a count")
	}
}
