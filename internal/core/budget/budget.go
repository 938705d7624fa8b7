// Package budget shares the process's memory among concurrent passes. It does
// no I/O.
//
// A pass opens an Account, and tells it of memory before using it. A pass never
// waits while it holds memory, so there can be no deadlock: one that finds the
// budget taken ends with ErrBusy, and waits for its share before it starts again.
package budget

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"sync"

	"github.com/pkg/errors"
	"golang.org/x/sync/semaphore"
)

const (
	// DefaultLimit stands in for the limit of a process that has none. It is the
	// chart's default GOMEMLIMIT.
	DefaultLimit = 921 << 20

	// smallPass is the most that a pass may take from the pool that is kept for
	// small ones.
	smallPass = 2 << 20
	// chunk is the unit in which an Account takes from a pool.
	chunk = 32 << 10
	// leastLargeShare saves a large pass from starting again many times as it grows.
	leastLargeShare = 16 << 20
)

// ErrBusy says that other passes hold the memory that this one needs. It is no
// fault of the object's.
var ErrBusy = errors.New("other passes hold the memory that this one needs")

// A TooLargeError refuses work that would not fit even with nothing else running.
type TooLargeError struct {
	// Limit is in bytes.
	Limit int64
	// Scope is what the limit applies to.
	Scope string
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("it needs more memory than the limit of %d MiB for %s: "+
		"compose fewer or smaller resources, select fewer objects, or raise Tenon's memory limit", e.Limit>>20, e.Scope)
}

// A Budget is the memory that passes may hold at once. The rest of the process's
// limit is for the caches, and for garbage that has yet to be collected.
type Budget struct {
	small, large *semaphore.Weighted
	// largeSize is the size of the pool large.
	largeSize, renderLimit, loadLimit int64
}

// New returns the Budget of a process that may use limit bytes.
func New(limit int64) *Budget {
	b := &Budget{largeSize: max(limit/3, smallPass), renderLimit: limit / 8}
	b.small, b.large = semaphore.NewWeighted(max(limit/12, smallPass)), semaphore.NewWeighted(b.largeSize)
	// The server and providers add to what was rendered.
	b.loadLimit = b.renderLimit + b.renderLimit/2
	return b
}

// ProcessLimit returns the Go runtime's memory limit, or else DefaultLimit.
func ProcessLimit() int64 {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		return limit
	}
	return DefaultLimit
}

// Shared returns the one Budget of this process.
var Shared = sync.OnceValue(func() *Budget { return New(ProcessLimit()) })

// Open returns an empty Account, which must be closed.
func (b *Budget) Open() *Account { return &Account{budget: b} }

// An Account is what one pass holds. It is for one goroutine. A nil Account
// allows everything.
//
// What an Account has taken from the Budget stays taken until Close, however
// little is in use, since the memory stays in use until it is collected.
type Account struct {
	budget *Budget
	// small and large are what it has taken from each pool.
	small, large int64
	usage
	// wanted is what it needed when it found the budget taken.
	wanted  int64
	refused bool
}

type usage struct {
	// held is all that is in use. Charge has counted built of it, and Load loaded.
	held, built, loaded int64
	refusal             error
}

// Charge counts memory that a render is about to fill. Its errors are ErrBusy and
// *TooLargeError.
func (a *Account) Charge(bytes int) error {
	if a == nil {
		return nil
	}
	if a.built += int64(bytes); a.built > a.budget.renderLimit {
		a.refuse(a.budget.renderLimit, "one render")
	}
	return a.Hold(bytes)
}

// Expect announces bytes that are sure to be charged, so that a render which cannot
// fit ends before it has done the work.
func (a *Account) Expect(bytes int) error {
	if a != nil && a.built+int64(bytes) > a.budget.renderLimit {
		a.refuse(a.budget.renderLimit, "one render")
	}
	return a.Borrow(bytes)
}

// Lookup is Charge for an object that a step reads, and is about to copy.
func (a *Account) Lookup(bytes int) error {
	if err := a.Charge(bytes); err != nil {
		return err
	}
	return a.Hold(bytes)
}

// Load is Charge for the resources that a composite has. They have a limit of their
// own, so that a render which may create them may also see them.
func (a *Account) Load(bytes int) error {
	if a == nil {
		return nil
	}
	if a.loaded += int64(bytes); a.loaded > a.budget.loadLimit {
		a.refuse(a.budget.loadLimit, "the existing resources of one composite")
	}
	return a.Hold(bytes)
}

// Hold counts memory that another limit already bounds, such as a copy of an object. It never returns a
// TooLargeError: a pass that holds more than the pool gets the whole pool.
func (a *Account) Hold(bytes int) error {
	if a == nil {
		return nil
	}
	a.held += int64(bytes)
	return a.Borrow(0)
}

// Borrow is Hold for temporary memory, which is garbage by the next call of the Account.
func (a *Account) Borrow(bytes int) error {
	if a == nil {
		return nil
	}
	total := min(a.held+int64(bytes), a.budget.largeSize)
	if total > a.small+a.large && a.Err() == nil && !a.take(min((total/chunk+1)*chunk, a.budget.largeSize)) {
		a.wanted = total
	}
	return a.Err()
}

func (a *Account) refuse(limit int64, scope string) {
	if a.Err() == nil {
		a.refusal, a.refused = &TooLargeError{Limit: limit, Scope: scope}, true
	}
}

// take grows the Account to total, unless a pool lacks that or others wait for it.
func (a *Account) take(total int64) bool {
	if a.large == 0 && total <= smallPass && a.budget.small.TryAcquire(total-a.small) {
		a.small = total
		return true
	}
	if !a.budget.large.TryAcquire(total - a.large) {
		return false
	}
	a.budget.small.Release(a.small)
	a.small, a.large = 0, total
	return true
}

// Err returns the first error of the Account, for a caller whose callees may have
// reworded or dropped it.
func (a *Account) Err() error {
	switch {
	case a == nil:
		return nil
	case a.wanted > 0:
		return ErrBusy
	}
	return a.refusal
}

// Mark returns a function that resets the counts, and any TooLargeError, to what they are now. The function
// may be called many times.
func (a *Account) Mark() (reset func()) {
	if a == nil {
		return func() {}
	}
	marked := a.usage
	return func() { a.usage = marked }
}

// Held returns the bytes that are counted as in use.
func (a *Account) Held() int64 {
	if a == nil {
		return 0
	}
	return a.held
}

// Wanted returns what to Await before a pass that met ErrBusy starts again, and
// zero for any other pass.
func (a *Account) Wanted() int64 { return a.wanted }

// Refused reports whether the Account has ever returned a *TooLargeError.
func (a *Account) Refused() bool { return a.refused }

// Await gives an empty Account room for twice the wanted bytes, so a pass starts
// again only a few times. Waiters are served in order, and before any pass that
// has not waited.
func (a *Account) Await(ctx context.Context, wanted int64) error {
	pool, taken, share := a.budget.small, &a.small, min(2*wanted, smallPass)
	if wanted >= smallPass {
		pool, taken, share = a.budget.large, &a.large, min(max(2*wanted, leastLargeShare), a.budget.largeSize)
	}
	if err := pool.Acquire(ctx, share); err != nil {
		return errors.WithStack(err)
	}
	*taken = share
	return nil
}

// Close returns all that the Account has taken.
func (a *Account) Close() {
	a.budget.small.Release(a.small)
	a.budget.large.Release(a.large)
	a.small, a.large = 0, 0
}

type accountKey struct{}

// WithAccount returns a context whose work is counted in a.
func WithAccount(ctx context.Context, a *Account) context.Context {
	return context.WithValue(ctx, accountKey{}, a)
}

// From returns the context's Account, or nil.
func From(ctx context.Context) *Account {
	a, _ := ctx.Value(accountKey{}).(*Account)
	return a
}
