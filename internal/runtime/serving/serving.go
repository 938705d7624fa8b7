// Package serving forwards to cache.InService.
package serving

import "github.com/tenon-dev/tenon/internal/runtime/cache"

// InService is cache.InService.
var InService = cache.InService
