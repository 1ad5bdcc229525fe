package migrations

import (
	"embed"
	"encoding/json"
	"maps"
	"strings"

	"byline/internal/engine"
	"byline/internal/layout"
	"byline/internal/model"
)

//go:embed templates/*.json
var templateFiles embed.FS

// Templates gives each new index its mappings and settings. They are sent with the index rather than
// stored in the cluster, so an engine that lost everything needs no set-up.
type Templates struct {
	Shards int
	// Solitary promises that the engine is one node for ever, so no shard is ever copied.
	Solitary bool
}

// For returns the definition of an index.
func (t Templates) For(index layout.Index, info engine.Info) (engine.Definition, error) {
	file := "templates/events.json"
	if index.Period.Grain() == layout.Pages {
		file = "templates/pages.json"
	}
	var definition engine.Definition
	text, err := templateFiles.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &definition)
	}
	if err != nil {
		return definition, err
	}
	maps.Copy(definition.Settings, map[string]any{
		"number_of_shards": max(1, t.Shards),
		// Writers refresh what they publish, so the engine's own refreshes are only a backstop.
		"refresh_interval": "60s",
		// A rolling restart then moves no shard.
		"unassigned.node_left.delayed_timeout": "10m",
	})
	if info.OpenSearch {
		// Slices of a shard would each cut a ranking short, which its proof does not allow for.
		definition.Settings["search.concurrent_segment_search.mode"] = "none"
		// Every tenth refresh would wait for a merge, and live events with it.
		definition.Settings["merge_on_flush.enabled"] = false
	}
	if info.OpenSearch && t.Solitary {
		// The engine keeps a hidden copy of each document only to bring replicas up to date.
		definition.Mappings["_source"] = map[string]any{"enabled": false, "recovery_source_enabled": false}
	}
	if grain := index.Period.Grain(); (grain == layout.Raw || grain == layout.Slot) && info.FiltersUnindexed {
		// These grains take most of the writes, and a question reads only a short stretch of them.
		for _, thing := range model.Things {
			mappingOf(definition, layout.Field(thing))["index"] = thing == model.Page
		}
		mappingOf(definition, layout.PageTypeField)["index"] = false
		mappingOf(definition, layout.PubDateField)["index"] = false
	}
	return definition, nil
}

func mappingOf(definition engine.Definition, field string) engine.Object {
	mapping := definition.Mappings
	for name := range strings.SplitSeq(field, ".") {
		mapping = mapping["properties"].(engine.Object)[name].(engine.Object)
	}
	return mapping
}
