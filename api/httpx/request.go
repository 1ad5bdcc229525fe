package httpx

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/go-chi/chi/v5"

	"byline/internal/model"
)

// MaxJSONBytes is far above a page's metadata with every list full.
const MaxJSONBytes = 1 << 20

// maxPooledBytes lets the room of a rare large body go.
const maxPooledBytes = 4 << 20

var (
	buffers   = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	inflaters = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

// Bearer returns the secret in the Authorization header, if there is one.
func Bearer(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// Query parses the query string, and refuses one that net/url would silently cut short.
func Query(r *http.Request) (url.Values, error) {
	if r.URL.RawQuery == "" {
		return nil, nil
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, model.Errorf(model.Invalid, "the query string is malformed: %w", err)
	}
	return values, nil
}

// OnlyParams refuses any parameter that is not among the known ones, or that is repeated.
func OnlyParams(values url.Values, known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case len(known) == 0:
			return model.Errorf(model.Invalid, "unknown parameter %q: this request takes none", name)
		case !slices.Contains(known, name):
			return model.Errorf(model.Invalid, "unknown parameter %q: use %s", name, strings.Join(known, ", "))
		case len(values[name]) > 1:
			return model.Errorf(model.Invalid, "the parameter %q is given more than once", name)
		}
	}
	return nil
}

// Flag reads a parameter that is true, false or absent.
func Flag(values url.Values, name string, into *bool) error {
	value := values.Get(name)
	if *into = value == "true"; !*into && value != "false" && value != "" {
		return model.Errorf(model.Invalid, "unknown %s %q: use true or false", name, value)
	}
	return nil
}

// WithBody reads the whole body, plain or gzipped, and lends it to use, which must not keep it.
// The limit holds both as sent and once decompressed.
func WithBody(r *http.Request, limit int64, use func(body []byte) error) error {
	body := buffers.Get().(*bytes.Buffer)
	defer func() {
		if body.Reset(); body.Cap() <= maxPooledBytes {
			buffers.Put(body)
		}
	}()
	var err error
	size := r.ContentLength
	if size <= limit {
		size, err = body.ReadFrom(io.LimitReader(r.Body, limit+1))
	}
	plain := body.Bytes()
	if err == nil && size <= limit {
		plain, size, err = decode(plain, r.Header.Get("Content-Encoding"), limit)
	}
	switch {
	case size > limit:
		return model.Errorf(model.TooLarge, "the body is over the limit of %d KiB: send it in parts", limit>>10)
	case err != nil:
		return model.Errorf(model.Invalid, "the body cannot be read: %w", err)
	}
	return use(plain)
}

// decode measures a gzipped body before it unpacks it, so that one over the limit takes no memory.
func decode(sent []byte, encoding string, limit int64) (plain []byte, size int64, err error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return sent, int64(len(sent)), nil
	case "gzip", "x-gzip":
	default:
		return nil, 0, model.Errorf(model.Invalid, "unknown Content-Encoding %q: use gzip, or none", encoding)
	}
	inflater := inflaters.Get().(*gzip.Reader)
	defer inflaters.Put(inflater)
	if err = inflater.Reset(bytes.NewReader(sent)); err == nil {
		size, err = io.Copy(io.Discard, io.LimitReader(inflater, limit+1))
	}
	if err != nil || size > limit {
		return nil, size, err
	}
	plain = make([]byte, size)
	if err = inflater.Reset(bytes.NewReader(sent)); err == nil {
		_, err = io.ReadFull(inflater, plain)
	}
	return plain, size, err
}

// ReadJSON decodes the body into a struct, and refuses fields that the struct lacks.
func ReadJSON(r *http.Request, into any) error {
	return WithBody(r, MaxJSONBytes, func(body []byte) error {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(into); err != nil {
			return model.Errorf(model.Invalid, "the body is not the JSON object that this request takes: %w", err)
		}
		if decoder.More() {
			return model.Errorf(model.Invalid, "the body holds more than one JSON value")
		}
		return nil
	})
}

// PathParam returns a part of the path, decoded.
func PathParam(r *http.Request, name string) string {
	value := chi.URLParam(r, name)
	if r.URL.RawPath != "" { // chi then routes by the path as it was sent
		value, _ = url.PathUnescape(value) // net/http has checked the escapes
	}
	return value
}
