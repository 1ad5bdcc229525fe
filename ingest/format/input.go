package format

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"byline/internal/model"
)

const (
	// bufferBytes is several records long, so that sliding the window copies little.
	bufferBytes = 4 * MaxRecordBytes
	// firstBufferBytes spares a folder of small files that much memory to clear for each.
	firstBufferBytes = 16 << 10
)

var errTooLong = model.Errorf(model.TooLarge, "the record is longer than %d bytes", MaxRecordBytes)

// input is a window that slides over text. It always shows a whole record, so parsers work on plain slices.
type input struct {
	source  io.Reader // nil once all of it is in the buffer
	buffer  []byte
	unread  []byte
	newline byte
	lines   int   // line ends passed
	err     error // why the source ended early
}

func whole(text []byte) input {
	return input{unread: bytes.TrimPrefix(text, []byte("\uFEFF")), newline: '\n'}
}

func open(r io.Reader) (input, error) {
	r, err := decompress(bufio.NewReaderSize(r, firstBufferBytes))
	if err != nil {
		return input{}, err
	}
	in := input{newline: '\n', buffer: make([]byte, firstBufferBytes)}
	in.source = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	// Spreadsheets on a Mac can still end lines with a lone CR.
	if head := in.window(); bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n")) {
		in.newline = '\r'
	}
	return in, nil
}

// decompress undoes what logrotate and warehouses do to a file.
func decompress(r *bufio.Reader) (plain io.Reader, err error) {
	peeked, err := r.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, readError(err)
	}
	switch magic := string(peeked); {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		plain, err = gzip.NewReader(r)
	case magic == "\x28\xb5\x2f\xfd":
		// One decoder starts no goroutine, so there is nothing to close. The window is that of zstd --long.
		plain, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	case strings.HasPrefix(magic, "BZh"):
		return bzip2.NewReader(r), nil
	case magic == "PK\x03\x04" || magic == "\xd0\xcf\x11\xe0":
		return nil, invalid("this is a zip archive or a workbook: unpack it, or save the sheet as CSV")
	case magic == "\xfd7zX":
		return nil, invalid("this is an xz file: pipe it through xzcat, and import - instead")
	default:
		return r, nil
	}
	if err != nil {
		return nil, readError(err)
	}
	return plain, nil
}

func readError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return invalid("the file is truncated: %w", err)
	}
	if model.CodeOf(err) != model.Internal {
		return err
	}
	return invalid("the file is damaged or cannot be read: %w", err)
}

// window returns the unread text: more than MaxRecordBytes of it, or all that is left.
func (in *input) window() []byte {
	for in.source != nil && len(in.unread) <= MaxRecordBytes {
		in.slide()
	}
	return in.unread
}

func (in *input) slide() {
	if len(in.unread) == len(in.buffer) {
		in.buffer = make([]byte, min(16*len(in.buffer), bufferBytes))
	}
	filled := copy(in.buffer, in.unread)
	var err error
	for filled < len(in.buffer) && err == nil {
		var n int
		n, err = in.source.Read(in.buffer[filled:])
		filled += n
	}
	in.unread = in.buffer[:filled]
	if err == nil {
		return
	}
	in.source = nil
	if !errors.Is(err, io.EOF) {
		// Half a line could pass for a whole one.
		in.unread = in.unread[:bytes.LastIndexByte(in.unread, in.newline)+1]
		in.err = readError(err)
	}
}

// preview returns a copy that reads the current window without consuming it.
func (in *input) preview() input {
	return input{unread: in.window(), newline: in.newline}
}

func (in *input) advance(n int) {
	in.lines += bytes.Count(in.unread[:n], []byte{in.newline})
	in.unread = in.unread[n:]
}

// line consumes the next line. The result is valid until the next call.
func (in *input) line() ([]byte, error) {
	line, rest, found := bytes.Cut(in.window(), []byte{in.newline})
	in.unread = rest
	in.lines++
	if len(line) <= MaxRecordBytes {
		return line, nil
	}
	for !found && len(in.window()) > 0 {
		_, in.unread, found = bytes.Cut(in.unread, []byte{in.newline})
	}
	return nil, errTooLong
}
