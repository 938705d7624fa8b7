package client

import (
	"context"
	"io"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/budget"
)

// readBody returns a reply's body if it is small enough to decode. Its errors, other than
// budget.ErrBusy, are phrases that can follow "the broker answered with".
//
// Only a catalog is charged to the memory budget. Other replies are small, and refusing one could
// lose the only record of what a request did.
func readBody(ctx context.Context, r io.Reader, isCatalog bool) ([]byte, error) {
	maxBytes, maxValues := MaxReply, osb.MaxValues
	var account *budget.Account
	if isCatalog {
		maxBytes, maxValues, account = MaxCatalog, osb.MaxCatalogValues, budget.From(ctx)
	}
	body, err := io.ReadAll(heldReader{io.LimitReader(r, int64(maxBytes)+1), account})
	switch {
	case errors.Is(err, budget.ErrBusy):
		return nil, err
	case err != nil:
		return nil, errors.New("a body that broke off")
	case len(body) > maxBytes:
		return nil, errors.Errorf("more than %d KiB", maxBytes>>10)
	}
	size, err := osb.Measure(body, maxValues)
	if err != nil {
		return nil, err
	}
	err = account.Charge(size)
	if tooLarge := new(budget.TooLargeError); errors.As(err, &tooLarge) {
		return nil, errors.Errorf("a catalog that needs more than the %d MiB of memory that one may take: "+
			"offer less, or raise Tenon's memory limit", tooLarge.Limit>>20)
	}
	if err != nil {
		return nil, err
	}
	// The catalog's entries are copied once more as they are stored.
	return body, account.Hold(size)
}

// bodyCopies allows for the buffers of reading a body, and of decoding it.
const bodyCopies = 3

// A heldReader charges the bytes that it reads to a memory budget.
type heldReader struct {
	io.Reader
	account *budget.Account
}

func (r heldReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err := r.account.Hold(bodyCopies * n); err != nil {
		return 0, err
	}
	return n, err
}
