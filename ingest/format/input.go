package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"byline/internal/model"
)

// bufferBytes is several records long, so that sliding the window copies little.
const bufferBytes = 4 * MaxRecordBytes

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
	buffered := bufio.NewReader(r)
	r = buffered
	magic, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return input{}, readError(err)
	}
	if string(magic) == "\x1f\x8b" {
		if r, err = gzip.NewReader(buffered); err != nil {
			return input{}, readError(err)
		}
	}
	in := input{newline: '\n', buffer: make([]byte, bufferBytes)}
	in.source = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	// Spreadsheets on a Mac can still end lines with a lone CR.
	if head := in.window(); bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\n")) {
		in.newline = '\r'
	}
	return in, nil
}

func readError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return invalid("the file is truncated: %w", err)
	}
	if _, corrupt := errors.AsType[flate.CorruptInputError](err); corrupt || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) {
		return invalid("the gzip file is damaged: %w", err)
	}
	return fmt.Errorf("reading the file: %w", err)
}

// window returns the unread text: more than MaxRecordBytes of it, or all that is left.
func (in *input) window() []byte {
	if in.source != nil && len(in.unread) <= MaxRecordBytes {
		in.slide()
	}
	return in.unread
}

func (in *input) slide() {
	filled := copy(in.buffer, in.unread)
	var err error
	for n := 0; filled < len(in.buffer) && err == nil; filled += n {
		n, err = in.source.Read(in.buffer[filled:])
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
