package cache

import "github.com/tenon-dev/tenon/internal/core/budget"

// DecodedSize returns about how many bytes a result of Decode takes.
func (o *Object) DecodedSize() int { return budget.MeasureJSON(o.json).Size }
