package cache

import (
	"strings"

	"github.com/tenon-dev/tenon/internal/core/shard"
)

// A Division says how shards divide the objects of a Query.
type Division int

// The divisions. With one shard they are all the same.
const (
	// Whole is every object, in every shard that asks.
	Whole Division = iota
	// Exclusive gives each object to one shard.
	Exclusive
	// Inclusive gives the objects that are in no bucket to every shard.
	Inclusive
)

// Whole returns the query for the objects of all shards.
func (q Query) Whole() Query {
	q.Division = Whole
	return q
}

// within returns the query as one shard sends it.
func (q Query) within(share shard.Share) Query {
	switch q.Division {
	case Exclusive:
		q.Labels = strings.Trim(q.Labels+","+share.Exclusive(), ",")
	case Inclusive:
		q.Labels = strings.Trim(q.Labels+","+share.Inclusive(), ",")
	case Whole:
	}
	return q.Whole()
}
