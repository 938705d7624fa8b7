package kube

import "github.com/tenon-dev/tenon/internal/core/object"

// A Ref is an object.Ref as commands print it in JSON. It has no name if that cannot be known yet.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

func (r Ref) String() string { return object.Ref(r).String() }
