package gotemplate

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// metaAPIVersion marks the documents that are instructions, not resources.
const metaAPIVersion = "meta.gotemplating.fn.crossplane.io/v1alpha1"

// maxRequirements bounds the watches that one template can start.
const maxRequirements = 1000

func (o *output) addMeta(kind string, doc step.Object) error {
	switch kind {
	case "CompositeConnectionDetails":
		o.addDetails(object.Map(doc, "data"))
		return nil
	case "Context":
		data, ok := doc["data"].(map[string]any)
		if !ok && doc["data"] != nil {
			return errors.New("the data of a Context is not an object: check its indentation")
		}
		o.contexts = append(o.contexts, data)
		return nil
	case "ClaimConditions":
		return errors.Wrap(o.addConditions(doc), kind)
	case "ExtraResources":
		return errors.Wrap(o.addRequirements(doc), kind)
	}
	return errors.Errorf("kind %s is unknown in %s: "+
		"use CompositeConnectionDetails, Context, ClaimConditions or ExtraResources", shorten(kind), metaAPIVersion)
}

// addDetails is lenient because templates commonly render a key before its
// source exists.
func (o *output) addDetails(data step.Object) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if data[key] == nil {
			continue
		}
		text, ok := data[key].(string)
		value, err := base64.StdEncoding.DecodeString(text)
		if ok {
			o.details[key] = value
		}
		if !ok || err != nil && text != "<no value>" {
			o.warnings = append(o.warnings, "connection detail "+shorten(key)+" is not base64: encode it with b64enc, in quotes")
		}
	}
}

func (o *output) addConditions(doc step.Object) error {
	var in struct {
		Conditions []struct {
			Type    string `json:"type"`
			Status  string `json:"status"`
			Reason  string `json:"reason"`
			Message string `json:"message"`
			Target  string `json:"target"`
		} `json:"conditions"`
	}
	if err := convert(doc, &in); err != nil {
		return err
	}
	for i, c := range in.Conditions {
		if c.Type == object.TypeReady || c.Type == object.TypeSynced || c.Type == "Healthy" {
			return errors.Errorf("conditions[%d] has the reserved type %s: choose another", i, c.Type)
		}
		if c.Status != object.True && c.Status != object.False {
			c.Status = object.Unknown
		}
		o.conditions = append(o.conditions, step.Condition{
			Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message, ToClaim: c.Target == "CompositeAndClaim",
		})
	}
	return nil
}

func (o *output) addRequirements(doc step.Object) error {
	var in struct {
		Requirements map[string]struct {
			APIVersion  string            `json:"apiVersion"`
			Kind        string            `json:"kind"`
			Namespace   string            `json:"namespace"`
			MatchName   string            `json:"matchName"`
			MatchLabels map[string]string `json:"matchLabels"`
		} `json:"requirements"`
	}
	if err := convert(doc, &in); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(in.Requirements)) {
		r := in.Requirements[key]
		// As in the function, a later requirement replaces a namespaced one.
		if earlier, taken := o.requirements[key]; taken && earlier.Namespace == "" {
			return errors.Errorf("requirement %q appears twice: rename one", shorten(key))
		}
		if r.APIVersion == "" || r.Kind == "" {
			return errors.Errorf("requirement %q needs an apiVersion and a kind", shorten(key))
		}
		s := step.Selector{APIVersion: r.APIVersion, Kind: r.Kind, Namespace: r.Namespace, Name: r.MatchName}
		if s.Name == "" {
			s.Labels = r.MatchLabels
		}
		o.requirements[key] = s
	}
	if len(o.requirements) > maxRequirements {
		return limitf("there are more than the limit of %d requirements", maxRequirements)
	}
	return nil
}

func convert(doc step.Object, into any) error {
	raw, err := json.Marshal(doc)
	if err == nil {
		err = json.Unmarshal(raw, into)
	}
	var mismatch *json.UnmarshalTypeError
	if errors.As(err, &mismatch) {
		return errors.Errorf("%s cannot be of type %s: check its quotes and indentation", mismatch.Field, mismatch.Value)
	}
	return errors.WithStack(err)
}
