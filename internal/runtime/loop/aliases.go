package loop

import (
	"github.com/tenon-dev/tenon/internal/core/cluster"
)

type Definition = cluster.Definition

var ErrStale = cluster.ErrStale
var IsStale = cluster.IsStale
var IsTransient = cluster.IsTransient
var StaleIfGone = cluster.StaleIfGone
var Composites = cluster.Composites
var Claims = cluster.Claims
var Compositions = cluster.Compositions
var Composed = cluster.Composed
