package pipeline

import (
	"context"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// requirements are the credentials and objects that are read for a step before it runs.
type requirements struct {
	credentials []v1.FunctionCredentials
	resources   []v1.RequiredResourceSelector
}

func compileRequirements(s *v1.PipelineStep, at *field.Path, report *step.Report) requirements {
	var n requirements
	for i, c := range s.Credentials {
		switch ref := c.SecretRef; {
		case c.Source != v1.CredentialsSourceSecret:
		case ref == nil || ref.Name == "" || ref.Namespace == "":
			report.Errorf(at.Child("credentials").Index(i).Child("secretRef"),
				"source Secret needs the Secret's name and namespace")
		default:
			n.credentials = append(n.credentials, c)
		}
	}
	if s.Requirements != nil {
		n.resources = s.Requirements.RequiredResources
	}
	return n
}

// fill returns the request as one step sees it.
func (n requirements) fill(ctx context.Context, shared *step.Request) (*step.Request, error) {
	if len(n.credentials)+len(n.resources) == 0 {
		return shared, nil
	}
	req := *shared
	req.Credentials, req.Required = map[string]map[string][]byte{}, map[string][]step.Object{}
	for _, c := range n.credentials {
		data, err := readCredential(ctx, req.Reader, c.SecretRef)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot read credential %q", c.Name)
		}
		req.Credentials[c.Name] = data
	}
	for _, r := range n.resources {
		found, err := req.Reader.Objects(ctx,
			step.Selector{APIVersion: r.APIVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name, Labels: r.MatchLabels})
		if err != nil {
			return nil, errors.Wrapf(err, "cannot read requirement %q", r.RequirementName)
		}
		req.Required[r.RequirementName] = append([]step.Object{}, found...)
	}
	return &req, nil
}

func readCredential(ctx context.Context, reader step.Reader, ref *v1.SecretReference) (map[string][]byte, error) {
	found, err := reader.Objects(ctx,
		step.Selector{APIVersion: "v1", Kind: "Secret", Namespace: ref.Namespace, Name: ref.Name, Credential: true})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errors.Errorf("Secret %s/%s does not exist: create it, or change the step's secretRef",
			ref.Namespace, ref.Name)
	}
	secret := corev1.Secret{Data: map[string][]byte{}}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(found[0], &secret); err != nil {
		return nil, errors.Errorf("Secret %s/%s is malformed: its data must be base64", ref.Namespace, ref.Name)
	}
	return secret.Data, nil
}
