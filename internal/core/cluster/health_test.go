package cluster

import (
	"testing"

	"sigs.k8s.io/yaml"
)

func TestHealth(t *testing.T) {
	const (
		ready   = `{type: Ready, status: "True"}`
		unready = `{type: Ready, status: "False", lastTransitionTime: "2021-01-01T00:00:00Z"}`
		at2022  = `lastTransitionTime: "2022-01-01T00:00:00Z"}`
		paused  = `{type: Synced, status: "False", reason: ReconcilePaused, ` + at2022
	)
	for name, c := range map[string]struct {
		metadata, conditions string
		want                 State
		year                 int
		isNew                bool
	}{
		"new":              {want: Unready, year: 2020, isNew: true},
		"malformed":        {conditions: `1, {type: [Ready]}, {type: Synced, status: {}}`, want: Unready, year: 2020, isNew: true},
		"unready":          {conditions: unready, want: Unready, year: 2021},
		"ready":            {conditions: ready + `, {type: CompositeSynced, status: "True"}`, want: Ready, year: 2020},
		"a failed edit":    {conditions: ready + `, {type: CompositeSynced, status: "False", ` + at2022, want: Failing, year: 2022},
		"a failing tree":   {conditions: ready + `, {type: Healthy, status: "False", ` + at2022, want: Failing, year: 2022},
		"a lagging tree":   {conditions: ready + `, {type: Healthy, status: Unknown, ` + at2022, want: Unready, year: 2022},
		"a paused part":    {conditions: ready + `, {type: Healthy, status: Unknown, reason: ReconcilePaused, ` + at2022, want: Paused, year: 2022},
		"a failed order":   {conditions: unready + `, {type: Failed, status: "True", ` + at2022, want: Failing, year: 2022},
		"paused, and more": {conditions: ready + `, ` + paused + `, {type: CompositeSynced, status: "False"}`, want: Paused, year: 2022},
		"deleting":         {metadata: `deletionTimestamp: "2023-01-01T00:00:00Z"`, conditions: ready + `, ` + paused, want: Deleting, year: 2023},
	} {
		text := `{metadata: {name: a, creationTimestamp: "2020-01-01T00:00:00Z", ` + c.metadata + `}, status: {conditions: [` + c.conditions + `]}}`
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if h := mustRead(t, string(data), Query{}).Health; h.State != c.want || h.Since().UTC().Year() != c.year ||
			h.New != c.isNew {
			t.Errorf("%s: %s since %s, new: %t", name, h.State, h.Since(), h.New)
		}
	}
}
