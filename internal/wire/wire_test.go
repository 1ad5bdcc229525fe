package wire

import (
	"reflect"
	"testing"
	"time"

	"byline/internal/model"
)

func sample() model.Delivery {
	visit := &model.Visit{Visitor: 1 << 63, Familiarity: model.NewReader, URL: "/a", Referrer: "r", UserAgent: "u", Device: "mobile", Country: "DE", Segment: "s", Source: "api"}
	return model.Delivery{
		Received: 5, Hurry: true,
		Events: []model.Event{
			{Millis: 9, Key: 1, Line: 7, Action: model.Pageview, Visit: visit},
			{Millis: 3, Key: 2, Action: "share", Restamped: true, Visit: &model.Visit{URL: "/b"}},
			{Millis: 4, Key: 3, Action: model.Heartbeat, EngagedSecs: 15, Visit: visit},
			{Millis: 4, Key: 4, Action: model.Pageview, Visit: &model.Visit{Visitor: 2, URL: "/a"}},
		},
		Descriptions: []model.Description{{URL: "/a", Trust: model.TrustEvent, Millis: 9, Metas: model.Metas{
			Title: "t", Authors: []string{"a", "b"}, Section: "s", Tags: []string{"x"}, PubDate: time.UnixMilli(1e12).UTC(), PageType: "post", WordCount: 3, Aliases: []string{"/c"},
		}}},
		Erasures: []model.Erasure{{Visitor: 2, Through: 8}, {Origin: "log/x"}},
	}
}

func TestADeliveryComesBackWholeOrNotAtAll(t *testing.T) {
	var encoded Writer
	want := sample()
	encoded.Delivery(&want)
	for length := range len(encoded) + 1 {
		var got model.Delivery
		reader := NewReader(string(encoded[:length]))
		reader.Delivery(&got)
		if whole := length == len(encoded); (reader.Err() == nil) != whole || whole && !reflect.DeepEqual(got, want) {
			t.Fatalf("%d of %d bytes: %+v, %v", length, len(encoded), got, reader.Err())
		}
	}
}

func FuzzDelivery(f *testing.F) {
	var encoded Writer
	encoded.Delivery(new(sample()))
	f.Add([]byte(encoded))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second model.Delivery
		reader := NewReader(string(data))
		if reader.Delivery(&first); reader.Err() != nil {
			return
		}
		var again Writer
		again.Delivery(&first)
		reader = NewReader(string(again))
		if reader.Delivery(&second); reader.Err() != nil || !reflect.DeepEqual(first.Events, second.Events) {
			t.Fatalf("%+v came back as %+v: %v", first, second, reader.Err())
		}
	})
}
