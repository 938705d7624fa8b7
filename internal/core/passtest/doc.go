// Package passtest tests the passes of claims and composites in tables, over a cluster in
// memory. What depends on the API server itself is tested in test/e2e.
package passtest
