package cache

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/cluster"
)

const (
	// maxRetries is how often a write is repeated at the server's request, as in client-go.
	maxRetries = 10
	// maxQuoted is how much of a refusal that is no Status goes into the error.
	maxQuoted = 2048
)

// A sender makes writes on client-go's transport, but without its request builder,
// which takes a tenth of all the CPU that a claim costs.
type sender struct {
	client *http.Client
	// server is the URL that API paths are added to.
	server   string
	warnings rest.WarningHandlerWithContext
}

func newSender(cfg *rest.Config, client *http.Client) (*sender, error) {
	server, _, err := rest.DefaultServerUrlFor(cfg)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the server's address")
	}
	s := &sender{client: client, server: strings.TrimSuffix(server.String(), "/"), warnings: cfg.WarningHandlerWithContext}
	if s.warnings == nil {
		s.warnings = rest.WarningLogger{}
	}
	return s, nil
}

// A write is a request with a body.
type write struct {
	method, contentType, manager string
	// key has no name in a POST.
	key         types.NamespacedName
	subresource []string
	dryRun      bool
}

// path returns the request's path and query. It turns field validation off, which would
// parse each write again for warnings that nobody sees.
// An apply with an unknown field fails all the same.
func (w write) path(kind cluster.Kind) (string, error) {
	if !cluster.ValidKey(w.key) || w.key.Name == "" && w.method != http.MethodPost {
		return "", errors.Errorf("%q is no valid namespace and name: a name is required, and neither may be . "+
			"or .., or contain / or %%", w.key)
	}
	parts := append(make([]string, 0, 9), "/api")
	if kind.Resource.Group != "" {
		parts = append(parts[:0], "/apis", kind.Resource.Group)
	}
	parts = append(parts, kind.Resource.Version)
	if kind.Namespaced && w.key.Namespace != "" {
		parts = append(parts, "namespaces", url.PathEscape(w.key.Namespace))
	}
	parts = append(parts, kind.Resource.Resource)
	if w.method != http.MethodPost {
		parts = append(append(parts, url.PathEscape(w.key.Name)), w.subresource...)
	}
	options := ""
	if w.contentType == string(types.ApplyPatchType) {
		options = "&force=true"
	}
	if w.dryRun {
		options += "&dryRun=" + metav1.DryRunAll
	}
	return strings.Join(parts, "/") + "?fieldManager=" + url.QueryEscape(w.manager) + "&fieldValidation=" +
		metav1.FieldValidationIgnore + options, nil
}

// send leaves the server's response in reply. It waits and tries again when the
// server is overloaded, and says for how long.
func (s *sender) send(ctx context.Context, kind cluster.Kind, w write, body []byte, reply *bytes.Buffer) error {
	path, err := w.path(kind)
	if err != nil {
		return err
	}
	for try := 0; ; try++ {
		code, header, err := s.exchange(ctx, w, s.server+path, body, reply)
		if err != nil || code/100 == 2 {
			return err
		}
		seconds, err := strconv.Atoi(header.Get("Retry-After"))
		if err != nil || try == maxRetries || code != http.StatusTooManyRequests && code < http.StatusInternalServerError {
			return refusalOf(code, seconds, reply.Bytes(), kind, w)
		}
		select {
		case <-time.After(time.Duration(seconds) * time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

var acceptJSON = []string{runtime.ContentTypeJSON}

// exchange makes one request, and returns the status code and header of its response.
func (s *sender) exchange(
	ctx context.Context, w write, address string, body []byte, reply *bytes.Buffer,
) (int, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, w.method, address, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header["Accept"], request.Header["Content-Type"] = acceptJSON, []string{w.contentType}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	reply.Reset()
	if _, err := io.Copy(reply, response.Body); err != nil {
		// A reply that breaks off says as little about the object as none.
		return 0, nil, &url.Error{Op: w.method, URL: address, Err: err}
	}
	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"]) // Those that parse are returned.
	for _, warning := range warnings {
		s.warnings.HandleWarningHeaderWithContext(ctx, warning.Code, warning.Agent, warning.Text)
	}
	return response.StatusCode, response.Header, nil
}

// refusalOf returns the server's own words, unless a proxy has answered for it.
func refusalOf(code, retryAfter int, reply []byte, kind cluster.Kind, w write) error {
	var status metav1.Status
	if json.Unmarshal(reply, &status) == nil && status.Status == metav1.StatusFailure {
		return apierrors.FromObject(&status)
	}
	text := strings.TrimSpace(string(reply[:min(len(reply), maxQuoted)]))
	return apierrors.NewGenericServerResponse(code, w.method, kind.Resource.GroupResource(), w.key.Name, text,
		retryAfter, true)
}

func jsonConfig(cfg *rest.Config) *rest.Config {
	cfg = dynamic.ConfigFor(cfg)
	cfg.ContentType, cfg.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	return cfg
}

// read begins a request for the store's kind. Unlike the dynamic client's, its
// response is left as JSON.
func (s *Store) read(namespace string, options runtime.Object) *rest.Request {
	kind, root := s.Kind(), "/apis"
	if kind.Resource.Group == "" {
		root = "/api"
	}
	return s.api.Get().
		AbsPath(root, kind.Resource.Group, kind.Resource.Version).
		NamespaceIfScoped(namespace, kind.Namespaced && namespace != "").
		Resource(kind.Resource.Resource).
		SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func bodyOf(result rest.Result) ([]byte, error) {
	// Only Error reads the server's own words from a refusal.
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}
