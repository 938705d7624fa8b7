package console

import (
	"context"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/kube"
)

const (
	// frameTimeout bounds the requests for the navigation, so that a page can say that the cluster does not answer.
	frameTimeout = 5 * time.Second
	// maxRecent is how many namespaces a browser remembers.
	maxRecent = 8
)

// A section is an item of the navigation.
type section struct {
	Path, Name, Icon string
	needs            permission
}

var (
	listDefinitions = to("list", allDefinitions.Resource, "", "")

	// teamSections are about one namespace, and open to everyone.
	teamSections = []section{
		{Path: "/catalog", Name: "Catalog", Icon: "grid"},
		{Path: "/claims", Name: "Claims", Icon: "box"},
	}
	platformSections = []section{
		{"/fleet", "Fleet", "pulse", listDefinitions},
		{"/apis", "APIs", "code", listDefinitions},
		{"/rollouts", "Rollouts", "waves", to("list", allRevisions.Resource, "", "")},
		{"/consent", "Consent", "shield", listCompositions},
		{"/packages", "Packages", "package", to("list", pkgv1.GroupVersion.WithResource("providers"), "", "")},
	}
)

// A frame is the data of the layout.
type frame struct {
	View            *view
	Stylesheets     []string
	Team, Platform  []section
	Namespace       string
	Namespaces      []string
	ListsNamespaces bool
	// SwitchPath is where another namespace is shown.
	SwitchPath            string
	User, Cluster, Notice string
}

func stylesheets() []string {
	names, _ := fs.Glob(files, "assets/*.css") // The pattern is valid.
	return names
}

func (s *Server) frame(w http.ResponseWriter, r *request, v *view) frame {
	f := frame{
		View: v, Stylesheets: stylesheets(), Team: teamSections, Namespace: r.Namespace, SwitchPath: "/claims",
		Cluster: strings.TrimPrefix(s.config.Host, "https://"), Notice: cookie(r.Request, "notice"),
	}
	if f.Notice != "" {
		s.setCookie(w, "notice", "")
	}
	recent := slices.DeleteFunc(recentNamespaces(r.Request), func(name string) bool { return name == r.Namespace })
	recent = slices.Insert(recent[:min(len(recent), maxRecent-1)], 0, r.Namespace)
	if slices.ContainsFunc(teamSections, func(item section) bool { return item.Path == v.Section }) {
		f.SwitchPath = v.Section
		s.setCookie(w, "namespaces", strings.Join(recent, " "))
	}

	ctx, cancel := context.WithTimeout(r.Context(), frameTimeout)
	defer cancel()
	var wg sync.WaitGroup
	wg.Go(func() { f.User = s.userName(ctx) })
	wg.Go(func() { f.Namespaces = s.listNamespaces(ctx) })
	for _, item := range platformSections {
		if s.may(ctx, item.needs) {
			f.Platform = append(f.Platform, item)
		}
	}
	wg.Wait()
	if f.ListsNamespaces = f.Namespaces != nil; !f.ListsNamespaces {
		f.Namespaces = slices.Compact(slices.Sorted(slices.Values(append(recent, s.namespace))))
	}
	return f
}

// recentNamespaces returns those that this browser has shown, the latest first.
func recentNamespaces(r *http.Request) []string {
	return slices.DeleteFunc(strings.Fields(cookie(r, "namespaces")), func(n string) bool { return !isNamespace(n) })
}

// listNamespaces returns nil if the user may not list them.
func (s *Server) listNamespaces(ctx context.Context) []string {
	return s.namespaces.get(struct{}{}, func() (names []string, _ error) {
		all, err := s.kube.ListMetadata(ctx, kube.Query{Resource: corev1.SchemeGroupVersion.WithResource("namespaces")})
		if apierrors.IsForbidden(err) {
			return nil, nil
		}
		for _, namespace := range all {
			names = append(names, namespace.Name)
		}
		return names, err
	})
}
