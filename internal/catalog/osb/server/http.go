package server

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	maxBodyBytes = 128 << 10
	maxIDBytes   = 1024
	// oldestMinor is the minor number of the oldest API version served. Later versions are compatible.
	oldestMinor = 13
)

var versionPattern = regexp.MustCompile(`^2\.(\d{1,4})$`)

// A request is one from an authenticated platform.
type request struct {
	*http.Request
	instanceID, bindingID string
	body                  []byte
}

// A reply is a status, and a body to send as JSON.
type reply struct {
	status     int
	body       any
	retryAfter time.Duration
}

type endpoint func(context.Context, *request) (reply, error)

func (srv *server) handler() http.Handler {
	const instance = "/v2/service_instances/{instance}"
	const binding = instance + "/service_bindings/{binding}"
	mux := http.NewServeMux()
	for path, methods := range map[string]map[string]endpoint{
		"/":           nil,
		"/v2/catalog": {http.MethodGet: srv.catalog},
		instance: {
			http.MethodPut: srv.provision, http.MethodPatch: srv.update, http.MethodGet: srv.fetchInstance,
			http.MethodDelete: srv.deprovision,
		},
		instance + "/last_operation": {http.MethodGet: srv.pollInstance},
		binding: {
			http.MethodPut: srv.bind, http.MethodGet: srv.fetchBinding, http.MethodDelete: srv.unbind,
		},
		binding + "/last_operation": {http.MethodGet: srv.pollBinding},
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) { srv.respond(w, r, methods) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id := r.Header.Get(osb.HeaderRequestIdentity); id != "" {
			w.Header().Set(osb.HeaderRequestIdentity, id)
		}
		if !srv.credentials.value.Load().admit(r) {
			srv.telemetry.Unauthorized()
			w.Header().Set("WWW-Authenticate", `Basic realm="tenon"`)
			send(w, refuse(http.StatusUnauthorized, "the credentials are missing or wrong").reply())
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (srv *server) respond(w http.ResponseWriter, r *http.Request, methods map[string]endpoint) {
	ctx, end := srv.telemetry.Serve(r, osb.OperationOf(r.Method, r.URL.EscapedPath()))
	out, err := dispatch(w, r.WithContext(ctx), methods)
	if err != nil {
		out = srv.asRefusal(r, err).reply()
	}
	end(out.status)
	if r.Method != http.MethodGet {
		srv.log.Info("Answered a platform", "method", r.Method, "path", r.URL.EscapedPath(), "status", out.status,
			"request", r.Header.Get(osb.HeaderRequestIdentity), "user", originatingUser(r))
	}
	send(w, out)
}

func dispatch(w http.ResponseWriter, r *http.Request, methods map[string]endpoint) (reply, error) {
	if err := checkVersion(r.Header); err != nil {
		return reply{}, err
	}
	if methods == nil {
		return reply{}, refuse(http.StatusNotFound, "the broker API has no such path")
	}
	serve := methods[r.Method]
	if serve == nil {
		w.Header().Set("Allow", strings.Join(slices.Sorted(maps.Keys(methods)), ", "))
		return reply{}, refuse(http.StatusMethodNotAllowed, "this path takes only %s", w.Header().Get("Allow"))
	}
	req, err := read(w, r)
	if err != nil {
		return reply{}, err
	}

	ctx, cancel := context.WithTimeout(r.Context(), workTimeout)
	defer cancel()
	// Every write names the version that it read. When the engine or another
	// replica has written first, the request is decided again from the start.
	var out reply
	backoff := wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.4, Jitter: 1}
	err = retry.OnError(backoff, isConflict, func() (err error) {
		out, err = serve(ctx, req)
		return err
	})
	return out, err
}

func isConflict(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

func checkVersion(header http.Header) error {
	if len(header.Values(osb.HeaderVersion)) == 0 {
		return invalid("the header %s is required", osb.HeaderVersion)
	}
	if m := versionPattern.FindStringSubmatch(header.Get(osb.HeaderVersion)); m != nil {
		if minor, err := strconv.Atoi(m[1]); err == nil && minor >= oldestMinor {
			return nil
		}
	}
	return refuse(http.StatusPreconditionFailed, "this broker needs API version 2.%d or a later 2.x: send %s: %s",
		oldestMinor, osb.HeaderVersion, osb.Version)
}

func read(w http.ResponseWriter, r *http.Request) (*request, error) {
	req := &request{Request: r, instanceID: r.PathValue("instance"), bindingID: r.PathValue("binding")}
	for _, id := range []string{req.instanceID, req.bindingID} {
		if len(id) > maxIDBytes || !utf8.ValidString(id) {
			return nil, invalid("an ID must be UTF-8 text of at most %d bytes", maxIDBytes)
		}
	}
	var err error
	req.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d KiB", maxBodyBytes>>10)
	}
	if err != nil {
		return nil, invalid("cannot read the body: %v", err)
	}
	if _, err := osb.Measure(req.body, osb.MaxValues); err != nil {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body has %v", err)
	}
	return req, nil
}

// decode keeps whole numbers whole, as the API server does.
func (r *request) decode(into any) error {
	if err := utiljson.Unmarshal(r.body, into); err != nil {
		return invalid("the body is not what this request takes: %v", err)
	}
	return nil
}

func (r *request) query(name string) string { return r.URL.Query().Get(name) }

// mustAcceptIncomplete refuses a platform that cannot wait for a claim.
func (r *request) mustAcceptIncomplete() error {
	if r.query(osb.QueryAcceptsIncomplete) == "true" {
		return nil
	}
	return refuse(http.StatusUnprocessableEntity,
		"this service takes time: send accepts_incomplete=true, and poll").as(osb.ErrorAsyncRequired)
}

// required refuses a request in which one of the named values is empty.
func required(values map[string]string) error {
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool { return values[name] != "" })
	if len(missing) > 0 {
		return invalid("the request lacks %s", strings.Join(missing, " and "))
	}
	return nil
}

// originatingUser returns the user on whose behalf the platform says that it acts.
func originatingUser(r *http.Request) string {
	platform, value, _ := strings.Cut(r.Header.Get(osb.HeaderOriginatingIdentity), " ")
	var user struct {
		Name string `json:"username"`
		ID   string `json:"user_id"`
	}
	if raw, err := base64.StdEncoding.DecodeString(value); err != nil || json.Unmarshal(raw, &user) != nil {
		return platform
	}
	return platform + " " + cmp.Or(user.Name, user.ID)
}

func send(w http.ResponseWriter, out reply) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if out.retryAfter > 0 {
		w.Header().Set(osb.HeaderRetryAfter, strconv.Itoa(int(out.retryAfter.Seconds())))
	}
	w.WriteHeader(out.status)
	if out.body == nil {
		out.body = struct{}{}
	}
	_ = json.NewEncoder(w).Encode(out.body) // It fails only if the platform has hung up.
}

// A refusal is an error whose text is sent to the platform.
type refusal struct {
	status            int
	code, description string
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, description: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *refusal {
	return refuse(http.StatusBadRequest, format, args...)
}

// busy tells the platform to try again later.
func busy(format string, args ...any) *refusal {
	return refuse(http.StatusUnprocessableEntity, format, args...).as(osb.ErrorConcurrency)
}

// as sets the error code.
func (r *refusal) as(code string) *refusal {
	r.code = code
	return r
}

func (r *refusal) Error() string { return r.description }

func (r *refusal) reply() reply {
	return reply{status: r.status, body: osb.ErrorResponse{Error: r.code, Description: r.description}}
}

// asRefusal turns any error into an answer. Unexpected errors are logged and not sent, since they
// describe the inside of the cluster.
func (srv *server) asRefusal(r *http.Request, err error) *refusal {
	var known *refusal
	switch {
	case errors.As(err, &known):
		return known
	case isConflict(err):
		return busy("other requests keep changing this instance: try again")
	}
	srv.log.Error(err, "Cannot answer a platform", "method", r.Method, "path", r.URL.EscapedPath())
	return refuse(http.StatusInternalServerError,
		"the broker cannot use its cluster: try again, or ask its operator, whose log has the cause")
}

// writeError explains why the API server refused to write a claim: its schema, a policy or a quota.
// An invalid claim gets status 400, and other refusals the given status.
func writeError(err error, claim object.Ref, status int) error {
	switch {
	case apierrors.IsForbidden(err), apierrors.IsRequestEntityTooLargeError(err):
		return refuse(status, "the claim is refused: %v", err)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return invalid("the claim is refused: %v", cluster.Explain(err, claim))
	}
	return errors.Wrapf(err, "cannot write %s", claim)
}
