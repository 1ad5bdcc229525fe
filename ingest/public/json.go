package public

import (
	"net/http"

	"github.com/valyala/fastjson"

	"byline/api/httpx"
	"byline/internal/model"
)

// translator turns one JSON object into a hit, which keeps none of the parser's memory.
type translator func(event *fastjson.Value, userAgent string) hit

// readBody reads a request of one event.
func (in *intake) readBody(r *http.Request, translate translator) (h hit, err error) {
	err = httpx.WithBody(r, maxEventBytes, func(body []byte) (err error) {
		h, err = in.readEvent(body, translate)
		return err
	})
	if err != nil {
		return h, in.malformed(err)
	}
	return h, nil
}

func (in *intake) readEvent(encoded []byte, translate translator) (hit, error) {
	if len(encoded) > maxEventBytes {
		return hit{}, model.Errorf(model.TooLarge, "an event is over the limit of %d KiB", maxEventBytes>>10)
	}
	parser := in.parsers.Get()
	defer in.parsers.Put(parser)
	event, err := parser.ParseBytes(encoded)
	if err != nil || event.Type() != fastjson.TypeObject {
		return hit{}, model.Errorf(model.Invalid, "an event must be one JSON object")
	}
	return translate(event, in.sender.userAgent), nil
}

// text returns the string or the number at a path, or "".
func text(object *fastjson.Value, path ...string) string {
	value := object.Get(path...)
	if value != nil && value.Type() == fastjson.TypeNumber {
		return value.String()
	}
	return string(value.GetStringBytes())
}
