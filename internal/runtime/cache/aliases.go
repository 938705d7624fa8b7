package cache

import (
	"github.com/tenon-dev/tenon/internal/core/cluster"
)

type Object = cluster.Object
type Query = cluster.Query
type Kind = cluster.Kind
type Draft = cluster.Draft
type Precondition = cluster.Precondition
type NotServedError = cluster.NotServedError
type Denial = cluster.Denial
type Index = cluster.Index
type Division = cluster.Division
type State = cluster.State
type Health = cluster.Health

var ErrLoading = cluster.ErrLoading
var ErrStale = cluster.ErrStale
var Named = cluster.Named
var IfAbsent = cluster.IfAbsent
var IfSame = cluster.IfSame
var IfUnchanged = cluster.IfUnchanged
var Explain = cluster.Explain
var ValidKey = cluster.ValidKey
var IsUnknownField = cluster.IsUnknownField
var Lifted = cluster.Lifted

const NoIndex = cluster.NoIndex
const ByController = cluster.ByController
const ByClaim = cluster.ByClaim
const ByComposite = cluster.ByComposite
const Whole = cluster.Whole
const Exclusive = cluster.Exclusive
const Inclusive = cluster.Inclusive
const Ready = cluster.Ready
const Unready = cluster.Unready
const Failing = cluster.Failing
const Paused = cluster.Paused
const Deleting = cluster.Deleting
const States = cluster.States
