package console

import (
	"cmp"
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/fleet"
	"github.com/tenon-dev/tenon/internal/kube/pkgctl"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// shortDigest is the length of sha256: and twelve digits.
const shortDigest = 19

type packageRow struct {
	*pkgctl.Package
	State fleetRow
}

// Version returns the tag or digest that is in effect, or "".
func (p packageRow) Version() string {
	ref, err := xpkg.ParseReference(p.InEffect())
	if err != nil {
		return ""
	}
	return cmp.Or(ref.Tag, ref.Digest[:min(len(ref.Digest), shortDigest)])
}

// BuiltIn reports whether it is a Function that runs in the engine's process.
func (p packageRow) BuiltIn() bool {
	return p.Kind == "Function" && pipeline.Place(p.Name, &p.Function).Location == pipeline.InProcess
}

func (p packageRow) RequiredBy() string { return strings.Join(p.Status.RequiredBy, ", ") }

type brokerRow struct {
	*catalog.Broker
	State fleetRow
}

func (b brokerRow) URL() string { return redact.Credentials(b.Spec.URL) }

func (b brokerRow) Offers() string {
	return text.Count(b.Status.Classes, "service") + ", " + text.Count(b.Status.Plans, "plan")
}

type packagesPage struct {
	Packages []packageRow
	Brokers  []brokerRow
	// These say that the user may not list them.
	PackagesHidden, BrokersHidden bool
}

func (s *Server) packageList(r *request) (*view, error) {
	ctx, brokersQuery := r.Context(), kube.Query{Resource: catalog.GroupVersion.WithResource("brokers")}
	packages, packagesErr := pkgctl.List(ctx, s.kube)
	brokers, brokersErr := kube.ListAs[catalog.Broker](ctx, s.kube, brokersQuery)
	var page packagesPage
	page.PackagesHidden, page.BrokersHidden = apierrors.IsForbidden(packagesErr), apierrors.IsForbidden(brokersErr)
	switch {
	case packagesErr != nil && (!page.PackagesHidden || page.BrokersHidden):
		return nil, packagesErr
	case brokersErr != nil && !page.BrokersHidden:
		return nil, brokersErr
	}
	if err := s.judgePackages(ctx, &page, packages, brokers); err != nil {
		return nil, err
	}
	return &view{
		Template: "packages", Title: "Packages", Section: "/packages", Data: page,
		Live: together(s.fleets.feed(s.kube, ""), s.onChange(brokersQuery)),
	}, nil
}

// judgePackages gives each the verdict that the fleet has.
func (s *Server) judgePackages(
	ctx context.Context, page *packagesPage, packages []*pkgctl.Package, brokers []*catalog.Broker,
) error {
	summary, err := s.fleets.summary(ctx, s.kube, "")
	if err != nil {
		return err
	}
	for _, p := range packages {
		ofKind := slices.DeleteFunc(slices.Clone(summary.Packages), func(o fleet.Object) bool { return o.Kind != p.Kind })
		page.Packages = append(page.Packages, packageRow{p, stateIn(ofKind, p.Name)})
	}
	slices.SortStableFunc(page.Packages, func(a, b packageRow) int { return byUrgency(a.State.Object, b.State.Object) })
	for _, b := range brokers {
		page.Brokers = append(page.Brokers, brokerRow{b, stateIn(summary.Brokers, b.Name)})
	}
	return nil
}
