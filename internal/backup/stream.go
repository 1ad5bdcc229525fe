// Package backup copies an installation's catalog and archive while it runs, and fills an empty
// installation from the copy. The indices are left out: workers build them anew.
//
// A backup is one stream of parts, so that the server can send it to a client on any machine.
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"sync"
	"time"

	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/vault"
	"byline/internal/wire"
)

const (
	magic         = "byline backup\n"
	formatVersion = 1

	// A part is sent once it has this many bytes. Cassandra takes that much in one compare-and-set.
	partBytes = 1 << 20
	// A damaged length must not take all memory.
	maxPartBytes = 2 * (partBytes + store.MaxValueBytes)
	headerBytes  = 5
)

// kind says what a part holds. A stream is its catalog, then each site, then its end.
type kind byte

// The parts after a sitePart are sealed with that site's box. The others are never encrypted.
const (
	catalogPart kind = 'c' // rows
	sitePart    kind = 's' // the site's id
	plainPart   kind = 'p' // rows
	ledgerPart  kind = 'l' // rows
	headPart    kind = 'h' // JSON; the site's last part
	endPart     kind = 'e' // a Summary, followed by the SHA-256 of the whole stream
	failurePart kind = 'f' // why the server gave up
)

var errIncomplete = errors.New("it is incomplete")

// Summary describes a complete backup.
type Summary struct {
	ID string `json:"id"`
	// Began is the time before which every acknowledged event is included.
	Began time.Time `json:"began"`
	Sites int       `json:"sites"`
	// Events counts an event again if it was sent again.
	Events int64 `json:"events"`
	// Damaged names the first blocks that could not be read on the server.
	Damaged []string `json:"damaged,omitempty"`
}

type streamWriter struct {
	out io.Writer
	sum hash.Hash
}

func newStreamWriter(out io.Writer) (streamWriter, error) {
	w := streamWriter{out, sha256.New()}
	return w, w.write(append([]byte(magic), formatVersion))
}

func (w streamWriter) write(data []byte) error {
	_, err := io.MultiWriter(w.out, w.sum).Write(data)
	return err
}

func (w streamWriter) part(kind kind, sealed []byte) error {
	if err := w.write(binary.LittleEndian.AppendUint32([]byte{byte(kind)}, uint32(len(sealed)))); err != nil {
		return err
	}
	return w.write(sealed)
}

// endSum closes the stream.
func (w streamWriter) endSum() error { return w.write(w.sum.Sum(nil)) }

// readStream checks a stream, which needs no key, and visits its parts up to the end.
// Visit must not keep sealed.
func readStream(from io.Reader, visit func(kind kind, sealed []byte) error) (summary Summary, err error) {
	buffered, sum := bufio.NewReader(from), sha256.New()
	in := io.TeeReader(buffered, sum)
	var buffer bytes.Buffer
	next := func(size int) ([]byte, error) {
		buffer.Reset()
		_, err := io.CopyN(&buffer, in, int64(size))
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errIncomplete
		}
		return buffer.Bytes(), err
	}
	switch start, err := next(len(magic) + 1); {
	case err != nil:
		return summary, err
	case !bytes.HasPrefix(start, []byte(magic)):
		return summary, errors.New("it is not a backup of Byline")
	case start[len(magic)] > formatVersion:
		return summary, fmt.Errorf("it has format %d, from a newer Byline: upgrade this one", start[len(magic)])
	}
	for offset := int64(len(magic) + 1); ; {
		header, err := next(headerBytes)
		if err != nil {
			return summary, err
		}
		kind, size := kind(header[0]), binary.LittleEndian.Uint32(header[1:])
		if size > maxPartBytes {
			return summary, fmt.Errorf("the part at byte %d: %w: its length is impossible", offset, wire.ErrDamaged)
		}
		sealed, err := next(int(size))
		if err == nil {
			err = vault.Check(sealed)
		}
		if err != nil {
			return summary, fmt.Errorf("the part at byte %d: %w", offset, err)
		}
		switch kind {
		case failurePart:
			cause, err := openBox().Open(sealed)
			return summary, errors.Join(err, fmt.Errorf("the server gave up: %s", cause))
		case endPart:
			if err := openJSON(openBox(), sealed, &summary); err != nil {
				return summary, err
			}
			wanted := sum.Sum(nil)
			stated, err := next(len(wanted))
			if _, beyond := buffered.Peek(1); err == nil && (!bytes.Equal(stated, wanted) || beyond == nil) {
				err = fmt.Errorf("%w: the checksum of the whole does not match", wire.ErrDamaged)
			}
			return summary, err
		}
		if err := visit(kind, sealed); err != nil {
			return summary, err
		}
		offset += headerBytes + int64(size)
	}
}

// openBox seals without encrypting.
var openBox = sync.OnceValue(func() vault.Box {
	keyless, _ := vault.New("")             // only a key can be wrong
	box, _ := keyless.Box(model.Customer{}) // and there is none to unwrap
	return box
})

func openJSON(box vault.Box, sealed []byte, into any) error {
	plain, err := box.Open(sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, into)
}

func encodeRows(rows []store.Row) wire.Writer {
	var w wire.Writer
	w.Len(len(rows))
	for _, row := range rows {
		w.Text(row.Partition)
		w.Text(row.Key)
		w.Text(string(row.Value))
	}
	return w
}

func openRows(box vault.Box, sealed []byte) ([]store.Row, error) {
	plain, err := box.Open(sealed)
	if err != nil {
		return nil, err
	}
	r := wire.NewReader(string(plain))
	rows := make([]store.Row, r.Len())
	for i := range rows {
		rows[i].Partition, rows[i].Key = r.Text(), r.Text()
		if value := r.Text(); value != "" {
			rows[i].Value = []byte(value)
		}
	}
	return rows, r.Err()
}
