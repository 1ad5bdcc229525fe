package rebuild

import (
	"fmt"
	"strings"
	"testing"

	"byline/internal/layout"
	"byline/internal/model"
	"byline/tiering"
)

func TestHeadroom(t *testing.T) {
	v1, v2 := tiering.Family{Version: 1, Namespace: "shared"}, tiering.Family{Version: 2, Namespace: "shared"}
	site := func(domain string) model.Site {
		return model.Site{Domain: domain, Generations: []model.Generation{{Version: 1, Namespace: "shared"}}}
	}
	big, small := site("big.example"), site("small.example")
	for _, c := range []struct {
		name       string
		moves      []move
		freeShards int
		coldSpare  int64
		refusal    string
	}{
		{"all fits", []move{{big, v2}, {small, v2}}, 10, 20_000, ""},
		{"a shard short", []move{{small, v2}}, 9, 20_000, "10 more shards, and the cluster has room for 9"},
		{"the same indices need no shard", []move{{big, v1}}, -5, 20_000, ""},
		{"the hot tier's disk does not help the cold one", []move{{big, v2}, {small, v2}}, 10, 19_000, "about 20kB on the cold nodes"},
		{"a small site needs only its share", []move{{small, v2}}, 10, 5_000, ""},
		{"but it needs that", []move{{small, v2}}, 10, 4_999, "on the cold nodes"},
	} {
		room := headroom{shares: map[tiering.Family]map[string]float64{v1: {big.Domain: 0.75, small.Domain: 0.25}}}
		room.Active, room.MaxShards = 100, 100+c.freeShards
		room.Nodes = tiering.Nodes{{ID: "h", Label: tiering.Hot, Spare: 1 << 40}, {ID: "c", Label: tiering.Cold, Spare: c.coldSpare}}
		for month := range 10 {
			index := layout.Index{Version: 1, Namespace: "shared", Period: layout.Period(fmt.Sprintf("1day-2020.%02d", month+1))}
			room.Indices = append(room.Indices, tiering.Index{Index: index, Copies: []tiering.Copy{{NodeID: "c", Bytes: 1000}}})
		}
		err := room.check(c.moves)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.refusal)
		}
	}
}
