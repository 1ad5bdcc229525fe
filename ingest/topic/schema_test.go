package topic

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"byline/internal/model"
	"byline/internal/store/storetest"
)

type object = map[string]any

func decode(t *testing.T, text []byte) (value object) {
	t.Helper()
	storetest.Must(t, json.Unmarshal(text, &value))
	return value
}

func asList(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

func within(some, all any) bool {
	return !slices.ContainsFunc(asList(some), func(item any) bool { return !slices.Contains(asList(all), item) })
}

// breaches lists the ways in which a schema refuses, or stops reading, what the promised one took.
// A keyword that it does not know must stay as it was.
func breaches(path string, promised, now object) (found []string) {
	for keyword, value := range now {
		was, existed := promised[keyword]
		compatible := reflect.DeepEqual(was, value)
		switch keyword {
		case "$schema", "title", "description", "examples", "properties":
			compatible = true
		case "items":
			before, _ := was.(object)
			found, compatible = append(found, breaches(path+"[]", before, value.(object))...), true
		case "required":
			compatible = within(value, was)
		case "type", "enum":
			compatible = existed && within(was, value)
		case "minimum", "minLength":
			compatible = existed && value.(float64) <= was.(float64)
		case "maximum", "maxLength", "maxItems":
			compatible = existed && value.(float64) >= was.(float64)
		}
		if !compatible {
			found = append(found, fmt.Sprintf("%s: %s was %v and is %v", path, keyword, was, value))
		}
	}
	before, _ := promised["properties"].(object)
	after, _ := now["properties"].(object)
	for name, field := range before {
		if after[name] == nil {
			found = append(found, path+"."+name+" is gone")
		} else {
			found = append(found, breaches(path+"."+name, field.(object), after[name].(object))...)
		}
	}
	return found
}

// Add a new field to the promised file too. Never change what is there: write event-v2.json, for a new topic.
func TestTheSchemaKeepsItsPromises(t *testing.T) {
	text, err := os.ReadFile("testdata/promised-v1.json")
	storetest.Must(t, err)
	promised := decode(t, text)
	if found := breaches("event", promised, decode(t, Schema)); found != nil {
		t.Errorf("the schema breaks existing producers:\n%s", strings.Join(found, "\n"))
	}
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{`"required": ["url"]`, `"required": ["url", "id"]`, true},
		{`"required": ["url"]`, `"required": ["url"], "additionalProperties": false`, true},
		{`"referrer": {`, `"referer": {`, true},
		{`"referrer": {`, `"referrer": {"maxLength": 9, `, true},
		{`["string", "number"]`, `"string"`, true},
		{`"tablet", `, ``, true},
		{`"maxItems": 200`, `"maxItems": 20`, true},
		{`"items": {"type": "string"}`, `"items": {"type": "object"}`, true},
		{`[A-Za-z]`, `[A-Z]`, true},
		{`"tablet", `, `"tablet", "tv", `, false},
		{`"maxItems": 200`, `"maxItems": 2000`, false},
		{`"referrer": {`, `"language": {"type": "string"}, "referrer": {`, false},
	} {
		changed := bytes.Replace(Schema, []byte(c.from), []byte(c.to), 1)
		if found := breaches("event", promised, decode(t, changed)); bytes.Equal(changed, Schema) || (found != nil) != c.breaks {
			t.Errorf("changing %s to %s gave %q", c.from, c.to, found)
		}
	}
}

func validate(t *testing.T, message []byte) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	storetest.Must(t, compiler.AddResource("urn:byline:event:v1", decode(t, Schema)))
	schema, err := compiler.Compile("urn:byline:event:v1")
	storetest.Must(t, err)
	storetest.Must(t, schema.Validate(decode(t, message)))
}

// The code keeps the promises too: leaving any field out of the schema's example changes what is read.
func TestEveryFieldOfTheSchemaIsRead(t *testing.T) {
	schema := decode(t, Schema)
	example := asList(schema["examples"])[0].(object)
	encode := func() []byte {
		message, err := json.Marshal(example)
		storetest.Must(t, err)
		return message
	}
	validate(t, encode())
	whole, err := parse(encode(), time.UTC)
	storetest.Must(t, err)
	fields := schema["properties"].(object)
	for _, level := range [][2]object{{fields, example}, {fields["metas"].(object)["properties"].(object), example["metas"].(object)}} {
		for name := range level[0] {
			value := level[1][name]
			delete(level[1], name)
			if without, err := parse(encode(), time.UTC); err == nil && reflect.DeepEqual(without, whole) {
				t.Errorf("%s is not in the example, or is not read", name)
			}
			level[1][name] = value
		}
	}
}

func TestCleanedEventsFollowTheSchemaAndDiffer(t *testing.T) {
	visit := &model.Visit{Visitor: 7, Familiarity: model.NewReader, URL: "https://news.example/a", Device: "mobile", Country: "DE"}
	first := model.Event{Millis: 1_800_000_000_000, Key: 1 << 63, Line: 1, Action: model.Heartbeat, EngagedSecs: 5, Visit: visit}
	second := first
	second.Line++
	messages := Cleaned(model.Site{Domain: "news.example"}, []model.Event{first, second})
	for _, message := range messages {
		validate(t, message)
	}
	if decode(t, messages[0])["event_key"] == decode(t, messages[1])["event_key"] {
		t.Errorf("two lines of a file look like one event: %s", messages)
	}
}
