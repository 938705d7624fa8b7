package controlplane

import (
	"net"
	"sync"

	"github.com/pkg/errors"
)

// A lentListener is the API server's view of a listener that its owner may close
// first. The server goes on accepting until its last request has drained, and
// panics if Accept fails before then.
type lentListener struct {
	net.Listener
	returned chan struct{}
	once     sync.Once
}

func lend(l net.Listener) *lentListener {
	return &lentListener{Listener: l, returned: make(chan struct{})}
}

// Accept tells of a closed listener only once the server has closed it too.
func (l *lentListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if errors.Is(err, net.ErrClosed) {
		<-l.returned
	}
	return conn, err
}

func (l *lentListener) Close() error {
	l.once.Do(func() { close(l.returned) })
	return l.Listener.Close()
}
