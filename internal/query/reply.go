package query

import (
	"cmp"
	"fmt"

	"byline/internal/engine"
	"byline/internal/model"

	"github.com/valyala/fastjson"
)

// reply is an aggregation or a bucket in the engine's answer. What it lacks is never read as zero:
// that sets fault, which fails the question.
type reply struct {
	value *fastjson.Value // nil if the engine was not asked
	fault *error
}

func (r reply) part(name string) reply {
	part := r.value.Get(name)
	if part == nil && r.fault != nil {
		*r.fault = cmp.Or(*r.fault, fmt.Errorf("the engine's answer lacks %q", name))
	}
	return reply{part, r.fault}
}

func (r reply) buckets() []reply {
	values := r.part("buckets").value.GetArray()
	buckets := make([]reply, len(values))
	for i, value := range values {
		buckets[i] = reply{value, r.fault}
	}
	return buckets
}

func (r reply) key() string { return string(r.part("key").value.GetStringBytes()) }

func (r reply) number(name string) int64 {
	if r.value == nil {
		return 0
	}
	n, err := engine.Count(r.value.Get(name))
	*r.fault = cmp.Or(*r.fault, err)
	return n
}

func (r reply) metric(name string) int64 { return r.part(name).number("value") }

// truncated reports whether a list of terms leaves any out.
func (r reply) truncated() bool { return r.number("sum_other_doc_count") > 0 }

func (r reply) figures() Figures {
	of := func(metric model.Metric) int64 { return r.metric(string(metric)) }
	return Figures{of(model.PageViews), of(model.Visitors), of(model.EngagedSecs), of(model.Conversions)}
}
