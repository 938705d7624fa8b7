package conversion

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/core/convert"
	"github.com/tenon-dev/tenon/internal/core/serving"
)

const (
	// maxReviewBytes allows for a list of some tens of thousands of objects.
	maxReviewBytes = 128 << 20
	// A review over largeReviewBytes waits for its turn, so that a few cannot take all the memory.
	largeReviewBytes = 1 << 20
)

// pathOf returns where a CRD's conversions are asked for. It names the definition, so that a replica can tell that its
// cache is behind the API server.
func pathOf(crd *extv1.CustomResourceDefinition) string {
	return "/convert/" + crd.Name + "/" + serving.RecordedFingerprint(crd)
}

// A handler answers ConversionReviews. Its answers depend only on the CRD and on the objects that it is sent.
type handler struct {
	cached, server client.Reader
	converters     *lru.Cache
	large          chan struct{}
}

func newHandler(cached, server client.Reader) http.Handler {
	h := &handler{cached: cached, server: server, converters: lru.New(512), large: make(chan struct{}, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /convert/{crd}/{definition}", h.serve)
	return mux
}

func (h *handler) serve(w http.ResponseWriter, req *http.Request) {
	if req.ContentLength < 0 || req.ContentLength > largeReviewBytes {
		select {
		case h.large <- struct{}{}:
			defer func() { <-h.large }()
		case <-req.Context().Done():
			return
		}
	}
	var review extv1.ConversionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, req.Body, maxReviewBytes)).Decode(&review); err != nil ||
		review.Request == nil {
		http.Error(w, "the body is not a ConversionReview of at most 128 MiB", http.StatusBadRequest)
		return
	}
	response := &extv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	converter, err := h.converterOf(req.Context(), req.PathValue("crd"), req.PathValue("definition"))
	if err == nil {
		response.ConvertedObjects, err = convertAll(converter, review.Request)
	}
	if err != nil {
		response.Result = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
	}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	// The caller has gone.
	_ = json.NewEncoder(w).Encode(extv1.ConversionReview{TypeMeta: review.TypeMeta, Response: response})
}

func convertAll(c *convert.Converter, request *extv1.ConversionRequest) ([]runtime.RawExtension, error) {
	version := schema.FromAPIVersionAndKind(request.DesiredAPIVersion, "").Version
	converted := make([]runtime.RawExtension, len(request.Objects))
	for i, raw := range request.Objects {
		var obj map[string]any
		err := utiljson.Unmarshal(raw.Raw, &obj)
		if err == nil {
			obj, _, err = c.Convert(obj, version)
		}
		if err == nil {
			// In an apply, the API server converts parts of objects. It wants metadata back even if it has sent none.
			if obj["metadata"] == nil {
				obj["metadata"] = map[string]any{}
			}
			converted[i].Raw, err = json.Marshal(obj)
		}
		if err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func (h *handler) converterOf(ctx context.Context, name, definition string) (*convert.Converter, error) {
	crd, key := &extv1.CustomResourceDefinition{}, client.ObjectKey{Name: name}
	err := h.cached.Get(ctx, key, crd, client.UnsafeDisableDeepCopy)
	// The cache has no schemas for a CRD without an owner, as after a restore.
	if err != nil || serving.RecordedFingerprint(crd) != definition || crd.Spec.Versions[0].Schema == nil {
		crd = &extv1.CustomResourceDefinition{}
		if err := h.server.Get(ctx, key, crd); err != nil {
			return nil, errors.Errorf("Tenon cannot read CRD %s", name)
		}
	}
	type version struct {
		uid             types.UID
		resourceVersion string
	}
	at := version{crd.UID, crd.ResourceVersion}
	known, _ := h.converters.Get(at)
	converter, ok := known.(*convert.Converter)
	if ok {
		return converter, nil
	}
	if converter, err = convert.For(crd); err != nil || converter == nil {
		return nil, errors.Errorf("CRD %s records no changes that Tenon can use", name)
	}
	h.converters.Add(at, converter)
	return converter, nil
}
