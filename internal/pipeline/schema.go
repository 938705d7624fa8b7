package pipeline

import (
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// SchemaWarnings returns the patches that read a field that the composite's
// schema lacks, sorted by path. An XRD changes apart from its Compositions, so
// they are not among the Program's Warnings.
func (p *Program) SchemaWarnings(schema *structuralschema.Structural) []string {
	report := &step.Report{}
	for _, s := range p.stages {
		if patches, ok := s.step.(*patch.Step); ok {
			patches.CheckSchema(schema, report)
		}
	}
	report.Sort()
	return lines(report.Warnings)
}
