// Package quietetcd discards the log of the API server's etcd client, which would
// warn on standard error of every cancelled request. The API server logs the
// failures that matter itself.
//
// The API server builds that logger while its own package is initialized, from
// etcd's default configuration. Of the packages whose imports are ready, Go
// initializes first the one whose path sorts first. So this package runs before
// k8s.io/apiserver as long as it imports nothing but logutil.
package quietetcd

import "go.etcd.io/etcd/client/pkg/v3/logutil"

func init() { logutil.DefaultZapLoggerConfig.OutputPaths = nil }
