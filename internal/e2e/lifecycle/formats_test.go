package lifecycle_test

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math"
	"strings"
	"testing"

	"byline/internal/app"
	"byline/internal/archive"
	"byline/internal/catalog"
	"byline/internal/ledger"
	"byline/internal/model"
	"byline/internal/store"
)

func TestNewerFormatsAreRefused(t *testing.T) {
	t.Parallel()
	restart := func(in *installation) error {
		in.Stop()
		node, err := app.Start(t.Context(), in.Config)
		if err == nil {
			in.Must(node.Close())
		}
		return err
	}
	for name, upgrade := range map[string]func(*installation, model.Site) error{
		"catalog": func(in *installation, _ model.Site) error {
			in.Must(in.Catalog.Update(t.Context(), func(draft *catalog.View) error { return catalog.Table[int]("format").Put(draft, "catalog", 2) }))
			return restart(in)
		},
		"rules": func(in *installation, site model.Site) error {
			site.Generations[0].Rules++
			in.Must(in.Catalog.Update(t.Context(), func(draft *catalog.View) error { return catalog.Sites.Put(draft, site.ID, site) }))
			return restart(in)
		},
		"ledger": func(in *installation, _ model.Site) error {
			head, _ := json.Marshal(ledger.Head{Format: ledger.Format + 1})
			in.Must(in.Store.Swap(t.Context(), ledger.Partition("future"), 0, map[string][]byte{ledger.HeadKey: head}))
			_, err := ledger.Take(t.Context(), in.Store, "future")
			return err
		},
		"block": func(in *installation, site model.Site) error {
			in.Send(site, `{"url": "https://news.example/", "ts": "2027-01-10T00:00:00Z"}`)
			in.Sync(site)
			_, box, err := in.Catalog.Owner(t.Context(), site)
			in.Must(err)
			events := archive.Open(in.Store, box, site.ID)
			days, err := events.Days(t.Context())
			in.Must(err)
			ref := archive.BlockRef(site.ID, days[0].Blocks[0].BlockID)
			blocks, err := in.Store.Get(t.Context(), []store.Ref{ref})
			in.Must(err)
			block := blocks[0][:len(blocks[0])-crc32.Size]
			block[0]++
			block = binary.LittleEndian.AppendUint32(block, crc32.Checksum(block, crc32.MakeTable(crc32.Castagnoli)))
			in.Must(in.Store.Write(t.Context(), math.MaxInt64, []store.Row{{Ref: ref, Value: block}}))
			return events.Read(t.Context(), 0, start.UnixMilli(), func([]model.Event) error { return nil })
		},
	} {
		in := install(t)
		if err := upgrade(in, in.AddSite(catalog.NewSite{Domain: "news.example"})); err == nil || !strings.Contains(err.Error(), "a newer Byline") {
			t.Errorf("a newer %s gave %v", name, err)
		}
	}
}
