package step

import "github.com/tenon-dev/tenon/internal/core/budget"

// Size returns about how many bytes the State takes.
func (s *State) Size() int {
	size := budget.SizeOf(s.Composite.Object) + budget.SizeOf(s.Context)
	for _, r := range s.Resources {
		size += budget.SizeOf(r.Object)
	}
	for key, value := range s.Composite.ConnectionDetails {
		size += budget.ValueSize + len(key) + len(value)
	}
	for _, r := range s.Results {
		size += budget.ValueSize + len(r.Reason) + len(r.Message)
	}
	for _, c := range s.Conditions {
		size += budget.ValueSize + len(c.Type) + len(c.Reason) + len(c.Message)
	}
	return size
}

// Size returns about how many bytes it takes to copy all that a step is given.
func (r *Request) Size(state *State) int {
	size := budget.SizeOf(r.Composite) + state.Size()
	for _, object := range r.Resources {
		size += budget.SizeOf(object)
	}
	for _, objects := range r.Required {
		for _, object := range objects {
			size += budget.SizeOf(object)
		}
	}
	return size
}
