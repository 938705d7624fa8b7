// Package replica decides what one of several processes does: which shard it
// serves, and whether it leads that shard or stands by.
package replica

import (
	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/core/shard"
)

// Options say which part of the claims and composites a replica serves. The zero value is all of it.
type Options struct {
	shard.Share
}

// AddFlags adds the options to a command.
func (o *Options) AddFlags(cmd *cobra.Command) {
	cmd.Flags().IntVar(&o.Count, "shards", 1,
		"number of shards that divide the claims and composites; each needs a replica")
	cmd.Flags().IntVar(&o.Index, "shard", 0, "the shard that this replica serves, from 0")
}

// Validate checks the flags.
func (o *Options) Validate() error {
	if o.Count < 1 || o.Count > shard.Buckets {
		return errors.Errorf("--shards is %d: give a number from 1 to %d", o.Count, shard.Buckets)
	}
	if o.Index < 0 || o.Index >= o.Count {
		return errors.Errorf("--shard is %d, but --shards is %d: give a number from 0 to %d", o.Index, o.Count, o.Count-1)
	}
	return nil
}
