package local

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// startingTimeout is how long a connection waits for a process that is starting. A webhook has as long to answer.
const startingTimeout = 10 * time.Second

// ServiceAddress returns the loopback host:port that stands for a Service, which need not exist yet.
func (n *Node) ServiceAddress(service types.NamespacedName) (string, error) {
	if service.Namespace != n.Namespace {
		return "", errors.Errorf("Service %s is not in %s, where tenon up runs packages", service, n.Namespace)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := n.ctx.Err(); err != nil {
		return "", err
	}
	if n.ports[service.Name] == 0 {
		if err := n.listen(service.Name, 0); err != nil {
			return "", errors.Wrapf(err, "cannot listen for Service %s", service)
		}
		if err := n.savePorts(); err != nil {
			n.Logger.Error(err, "Cannot record the ports of Services, so the next start will choose others")
		}
	}
	return address(n.ports[service.Name]), nil
}

func (n *Node) savePorts() error {
	data, err := json.Marshal(n.ports)
	if err == nil {
		err = os.MkdirAll(n.Dir, 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(n.Dir, portsFile), data, 0o600)
}

// reopenPorts listens where the last run did, since the stored webhooks name those ports. A Service whose port is
// taken gets another when the engine asks for it.
func (n *Node) reopenPorts() {
	var ports map[string]int
	data, _ := os.ReadFile(filepath.Join(n.Dir, portsFile))
	_ = json.Unmarshal(data, &ports)
	for name, port := range ports {
		if _, err := n.services.Get(name); err == nil {
			_ = n.listen(name, port)
		}
	}
}

func (n *Node) listen(service string, port int) error {
	listener, err := net.Listen("tcp4", address(port))
	if err != nil {
		return err
	}
	n.ports[service] = listener.Addr().(*net.TCPAddr).Port
	n.running.Go(func() {
		<-n.ctx.Done()
		_ = listener.Close()
	})
	n.running.Go(func() {
		for {
			if conn, err := listener.Accept(); err == nil {
				go n.forward(conn, service)
			} else if !sleep(n.ctx, pollInterval) {
				return
			}
		}
	})
	return nil
}

// forward ends when either side closes. TLS passes through, so the process shows its own certificate.
func (n *Node) forward(client net.Conn, service string) {
	defer client.Close() //nolint:errcheck // Nobody is left to tell.
	server, err := n.dialService(n.ctx, service)
	if err != nil {
		n.Logger.V(1).Info("Cannot forward a connection", "error", err)
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// Dial connects to host:port. If the host is that of a Service in the Node's namespace, it connects to a process.
func (n *Node) Dial(ctx context.Context, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	if service, ok := strings.CutSuffix(host, "."+n.Namespace+".svc"); ok {
		return n.dialService(ctx, service)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (n *Node) dialService(ctx context.Context, service string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, startingTimeout)
	defer cancel()
	for {
		endpoint, expected := n.endpointOf(service)
		if endpoint != "" {
			if conn, err := new(net.Dialer).DialContext(ctx, "tcp", endpoint); err == nil {
				return conn, nil
			}
		}
		if !expected || !sleep(ctx, pollInterval) {
			return nil, errors.Errorf("Service %s/%s has no process that is ready", n.Namespace, service)
		}
	}
}

// endpointOf returns where a Service's first port leads, in the newest process that is ready. It also reports whether
// a process is ready or is about to be.
func (n *Node) endpointOf(name string) (endpoint string, expected bool) {
	service, err := n.services.Get(name)
	if err != nil || len(service.Spec.Selector) == 0 || len(service.Spec.Ports) == 0 {
		return "", false
	}
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, w := range n.workloads {
		for _, p := range w.pods {
			if p.stopping() || !selector.Matches(labels.Set(p.spec.Labels)) {
				continue
			}
			if expected = expected || p.ready || !p.stuck; p.ready {
				endpoint = p.ports.addressOf(p.spec, service.Spec.Ports[0].TargetPort)
			}
		}
	}
	return endpoint, expected
}
