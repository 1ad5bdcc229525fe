// Package wire reads and writes the varints and strings that the binary formats are made of.
package wire

import (
	"encoding/binary"
	"errors"
	"time"

	"byline/internal/model"
)

// ErrDamaged means that bytes are not what was written.
var ErrDamaged = errors.New("damaged data")

// Writer appends values to itself.
type Writer []byte

// Uint appends a varint.
func (w *Writer) Uint(n uint64) { *w = binary.AppendUvarint(*w, n) }

// Len appends a length or an index.
func (w *Writer) Len(n int) { w.Uint(uint64(n)) }

// Int appends a zigzag varint.
func (w *Writer) Int(n int64) { *w = binary.AppendVarint(*w, n) }

// Hash appends 8 bytes.
func (w *Writer) Hash(n uint64) { *w = binary.LittleEndian.AppendUint64(*w, n) }

// Text appends a length and bytes.
func (w *Writer) Text(s string) {
	w.Len(len(s))
	*w = append(*w, s...)
}

// Texts appends a count and that many texts.
func (w *Writer) Texts(list []string) {
	w.Len(len(list))
	for _, s := range list {
		w.Text(s)
	}
}

// Metas appends an article's description.
func (w *Writer) Metas(m *model.Metas) {
	w.Text(m.Title)
	w.Texts(m.Authors)
	w.Text(m.Section)
	w.Texts(m.Tags)
	w.Int(m.PubDate.UnixMilli())
	w.Text(m.PageType)
	w.Len(m.WordCount)
	w.Texts(m.Aliases)
}

// Reader consumes what a Writer wrote. After a fault it returns zeros, and Err says so.
// The strings that it returns share the memory of its input.
type Reader struct {
	rest    string
	damaged bool
}

// NewReader reads data.
func NewReader(data string) *Reader { return &Reader{rest: data} }

// Err returns ErrDamaged unless all of the input, and no more, was read.
func (r *Reader) Err() error {
	if r.damaged || r.rest != "" {
		return ErrDamaged
	}
	return nil
}

// More reports whether anything is left to read.
func (r *Reader) More() bool { return r.rest != "" }

func (r *Reader) fail() { r.rest, r.damaged = "", true }

// Uint reads a varint.
func (r *Reader) Uint() uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Int reads a zigzag varint.
func (r *Reader) Int() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Below reads a number that must be less than limit.
func (r *Reader) Below(limit int) int {
	n := r.Uint()
	if n >= uint64(limit) {
		r.fail()
		return 0
	}
	return int(n)
}

// Len reads the length of a list, which cannot exceed the bytes that are left.
func (r *Reader) Len() int { return r.Below(len(r.rest)) }

// Hash reads 8 bytes.
func (r *Reader) Hash() uint64 {
	if len(r.rest) < 8 {
		r.fail()
		return 0
	}
	n := binary.LittleEndian.Uint64([]byte(r.rest[:8]))
	r.rest = r.rest[8:]
	return n
}

// Text reads a length and bytes.
func (r *Reader) Text() string {
	size := r.Len()
	if size > len(r.rest) {
		r.fail()
		return ""
	}
	s := r.rest[:size]
	r.rest = r.rest[size:]
	return s
}

// Texts reads a list of texts.
func (r *Reader) Texts() []string {
	count := r.Len()
	if count == 0 {
		return nil
	}
	list := make([]string, count)
	for i := range list {
		list[i] = r.Text()
	}
	return list
}

// Metas reads an article's description.
func (r *Reader) Metas() model.Metas {
	m := model.Metas{Title: r.Text(), Authors: r.Texts(), Section: r.Text(), Tags: r.Texts()}
	if published := time.UnixMilli(r.Int()); !published.IsZero() {
		m.PubDate = published.UTC()
	}
	m.PageType, m.WordCount, m.Aliases = r.Text(), int(r.Uint()), r.Texts()
	return m
}
