package composite

import (
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// selectProgram picks the revision, and fills in the composite's own machinery.
// The edits are saved with the inventory, in one write.
func (p *pass) selectProgram(ctx context.Context) error {
	p.draft.SetFinalizer(object.FinalizerComposite, true)
	if object.Label(p.xr.Object, object.LabelComposite) == "" {
		p.draft.Set(p.xr.GetName(), "metadata", "labels", object.LabelComposite)
	}

	comp, rev, err := p.library.Select(ctx, p.def.CompositeResourceDefinition, p.xr.Choice())
	if comp != nil {
		p.draft.Set(comp.GetName(), p.xr.Path(object.FieldComposition, "name")...)
	}
	if err != nil {
		return err
	}
	p.revision, p.outdated = rev, rev.GetName() != comp.Status.CurrentRevision
	p.draft.Set(rev.GetName(), p.xr.Path(object.FieldRevision, "name")...)

	namespace := rev.Spec.WriteConnectionSecretsToNamespace
	if _, named := object.SecretRef(p.xr.Object); !named && namespace != "" && !p.xr.Modern {
		p.draft.Set(map[string]any{"name": string(p.xr.GetUID()), "namespace": namespace}, "spec", object.FieldSecretRef)
	}

	p.program, err = p.library.Program(rev)
	return errors.Wrapf(err, "Composition %q is not valid", comp.GetName())
}

func (p *pass) warnOfWithheldRevision(ctx context.Context, state *step.State) {
	if !p.outdated {
		return
	}
	if why := p.library.Explain(ctx, p.def.CompositeResourceDefinition, p.xr.Choice(), p.revision); why != "" {
		state.Warn("%s", why)
	}
}
