package packages

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/idle"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

const (
	// fetchTimeout bounds one request to a registry, with the download of a package.
	fetchTimeout = 10 * time.Minute
	// maxDownloads bounds the packages that are read from one registry at once, each of which is in memory whole.
	maxDownloads = 3

	firstRetry, lastRetry = 2 * time.Second, time.Minute
)

// retryDelay returns how long to wait after some failures in a row.
func retryDelay(failures int) time.Duration { return min(firstRetry<<min(failures-1, 10), lastRetry) }

// A fetcher asks registries in the background, so that a slow one delays only its own packages. It keeps each answer
// for as long as passes ask for it.
type fetcher struct {
	watches *cache.Manager
	// wake asks for a pass.
	wake  func()
	ctx   context.Context
	close context.CancelFunc

	mu      sync.Mutex
	fetches map[string]*fetch
	// downloads has a semaphore for each registry.
	downloads map[string]chan struct{}
}

// An answer has one of its fields set.
type answer struct {
	digest  string
	tags    []string
	content *xpkg.Package
	err     error
}

type fetch struct {
	// answer is the last one, or nil.
	answer   *answer
	at       time.Time
	failures int
	running  bool
	asked    bool
	cancel   context.CancelFunc
}

func newFetcher(watches *cache.Manager, wake func(), log logr.Logger) *fetcher {
	f := &fetcher{watches: watches, wake: wake, fetches: map[string]*fetch{}, downloads: map[string]chan struct{}{}}
	f.ctx, f.close = context.WithCancel(logr.NewContext(context.Background(), log))
	return f
}

// get returns the last answer for a key, or nil, and when that is due to be replaced, if ever. It calls ask if there
// is none, or it is due: after maxAge, unless that is zero, or after a back-off if it is an error.
func (f *fetcher) get(key string, maxAge time.Duration, ask func(context.Context) answer) (*answer, time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	ft := f.fetches[key]
	if ft == nil {
		ft = &fetch{}
		f.fetches[key] = ft
	}
	if ft.asked = true; ft.failures > 0 {
		maxAge = retryDelay(ft.failures)
	}
	switch due := ft.at.Add(maxAge); {
	case ft.running, ft.answer != nil && maxAge == 0:
	case ft.answer != nil && f.watches.Clock.Now().Before(due):
		return ft.answer, due
	default:
		ctx, cancel := context.WithTimeout(f.ctx, fetchTimeout)
		ft.running, ft.cancel = true, cancel
		go f.run(ctx, ft, ask, f.watches.Idle.Begin(idle.Work{What: "fetch " + key}))
	}
	return ft.answer, time.Time{}
}

func (f *fetcher) run(ctx context.Context, ft *fetch, ask func(context.Context) answer, done func()) {
	defer done()
	defer f.wake()
	a := ask(ctx)

	f.mu.Lock()
	defer f.mu.Unlock()
	ft.cancel()
	ft.answer, ft.at, ft.running = &a, f.watches.Clock.Now(), false
	if ft.failures++; a.err == nil {
		ft.failures = 0
	}
}

// beginDownload waits until a registry has fewer than maxDownloads.
func (f *fetcher) beginDownload(registry string) (end func()) {
	f.mu.Lock()
	if f.downloads[registry] == nil {
		f.downloads[registry] = make(chan struct{}, maxDownloads)
	}
	slots := f.downloads[registry]
	f.mu.Unlock()
	slots <- struct{}{}
	return func() { <-slots }
}

// trim ends and forgets the fetches that no pass has asked for since the last trim.
func (f *fetcher) trim() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for key, ft := range f.fetches {
		if !ft.asked {
			ft.cancel()
			delete(f.fetches, key)
		}
		ft.asked = false
	}
}
