package manifest

import (
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText returns a regular file as UTF-8 without a byte-order mark. Of a file that is
// too large it returns the start, with the error.
func ReadText(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.Errorf("cannot read %s: it is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Wrapf(errors.Unwrap(err), "cannot read %s", path)
	}
	defer f.Close() //nolint:errcheck // It was only read.
	return readText(path, f)
}

func readText(name string, in io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if len(text) > MaxBytes {
		return text, errors.Errorf("%s is larger than %d MiB: split it into several files", name, MaxBytes>>20)
	}
	return text, errors.Wrapf(err, "cannot read %s", name)
}

// firstUnreadable returns the offset of the first control character or invalid byte,
// or -1. The YAML parser would refuse it without saying where, and the JSON parser
// would silently replace it.
func firstUnreadable(text []byte) int {
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		if (r == utf8.RuneError && size == 1) || (r < ' ' && !strings.ContainsRune("\t\r\n", r)) {
			return at
		}
		at += size
	}
	return -1
}
