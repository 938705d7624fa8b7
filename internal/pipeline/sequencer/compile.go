// Package sequencer is function-sequencer: the step that holds resources back
// until others are ready, and orders their deletion.
package sequencer

import (
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/pipeline/expr"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

type input struct {
	step.InputHeader
	CacheTTL                 string      `json:"cacheTTL"`
	EnableDeletionSequencing bool        `json:"enableDeletionSequencing"`
	ReplayDeletion           bool        `json:"replayDeletion"`
	ResetCompositeReadiness  bool        `json:"resetCompositeReadiness"`
	UsageVersion             string      `json:"usageVersion"`
	Rules                    []ruleInput `json:"rules"`
}

type ruleInput struct {
	Sequence   []string `json:"sequence"`
	Condition  string   `json:"condition"`
	CreateOnly bool     `json:"createOnly"`
	DeleteOnly bool     `json:"deleteOnly"`
}

type sequencer struct {
	rules          []rule
	ttl            time.Duration
	resetReadiness bool
	replayDeletion bool
	oldUsages      bool
	// readsSecrets says that a condition mentions connection details.
	readsSecrets bool
}

type rule struct {
	sequence []pattern
	// condition is nil for a rule that always applies.
	condition *expr.Condition
	// creation and deletion say what the rule orders, and usages that it also
	// composes Usages.
	creation, deletion, usages bool
}

// A pattern matches resource names.
type pattern struct {
	*regexp.Regexp
	text string
}

// Compile compiles the step's input.
func Compile(raw []byte, at *field.Path, report *step.Report) step.Step {
	in := &input{}
	if len(raw) > 0 && !step.DecodeInput(raw, in, at, report) {
		return &sequencer{}
	}
	if v := in.UsageVersion; v != "" && v != "v1" && v != "v2" {
		report.Warnf(at.Child("usageVersion"), "%q is unknown, and counts as v2: use v1 or v2", v)
	}
	s := &sequencer{
		ttl:            step.CompileTTL(in.CacheTTL, at.Child("cacheTTL"), report),
		resetReadiness: in.ResetCompositeReadiness,
		replayDeletion: in.ReplayDeletion,
		oldUsages:      in.UsageVersion == "v1",
	}
	for i := range in.Rules {
		s.readsSecrets = s.readsSecrets || strings.Contains(in.Rules[i].Condition, "connection_details")
		s.rules = append(s.rules, compileRule(&in.Rules[i], in.EnableDeletionSequencing, at.Child("rules").Index(i), report))
	}
	return s
}

func compileRule(in *ruleInput, usages bool, at *field.Path, report *step.Report) rule {
	r := rule{creation: !in.DeleteOnly, deletion: !in.CreateOnly, usages: usages && !in.CreateOnly}
	if in.CreateOnly && in.DeleteOnly {
		report.Errorf(at, "has both createOnly and deleteOnly: keep at most one")
	}
	if in.Condition != "" {
		var err error
		if r.condition, err = compiler.Compile(in.Condition); err != nil {
			report.Errorf(at.Child("condition"), "%v", err)
		}
	}
	for i, text := range in.Sequence {
		anchored := text
		if !strings.HasPrefix(text, "^") && !strings.HasSuffix(text, "$") {
			anchored = "^" + text + "$"
		}
		re, err := regexp.Compile(anchored)
		if err != nil {
			report.Errorf(at.Child("sequence").Index(i), "is not a resource name or a regular expression: %v", err)
		}
		r.sequence = append(r.sequence, pattern{Regexp: re, text: text})
	}
	return r
}
