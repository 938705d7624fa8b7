// Package offer forwards to package entries.
package offer

import "github.com/tenon-dev/tenon/internal/catalog/entries"

// The names of a Broker's classes and plans.
var ClassName, PlanName = entries.ClassName, entries.PlanName
