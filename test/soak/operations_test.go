package soak

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	conditionSucceeded = "Succeeded"
	reasonSuccess      = "PipelineSuccess"
	reasonError        = "PipelineError"
	reasonInterrupted  = "Interrupted"
	// resultWaiting is that of an Operation which has recorded its first resource, and holds no try.
	resultWaiting = "waiting"

	functionName = "counter"
	cronName     = "cron"
	watchName    = "watch"
	// watched is the ConfigMap that the WatchOperation selects.
	watched           = "watched"
	labelWatched      = group + "/watched"
	annotationVersion = "ops.crossplane.io/watched-resource-resourceversion"

	// keptOperations is how many of each result the CronOperation and the WatchOperation keep.
	keptOperations = 3
	// manyTries are more than faults can use up.
	manyTries = 30
	fewTries  = 2
)

// A behaviour starts a run's name, and says what its pipeline does.
type behaviour string

const (
	succeeds  behaviour = "succeeds"
	failsOnce behaviour = "stumbles"
	fails     behaviour = "fails"
	// waits has a Graph, which applies a second ConfigMap once a user has edited the first.
	waits behaviour = "waits"
)

type operationModel struct {
	runs []*run
	// watchedValue is in the watched ConfigMap.
	watchedValue string
	// schedules counts the times that the CronOperation was started, and scheduled says that it has not been stopped.
	schedules int
	scheduled bool
}

// A run is an Operation, or with a namespace an ActionRun. Its effect is a ConfigMap with its name.
type run struct {
	namespace, name string
	behaviour       behaviour
	waiting         bool
	// changed is the last round in which a user did something about it.
	changed int
}

func (r *run) kind() kind {
	if r.namespace == "" {
		return operationRuns
	}
	return actionRuns
}

func (r *run) key() string    { return key(r.kind().Kind, r.namespace, r.name) }
func (r *run) second() string { return r.name + "-second" }

func callSpec(tries int64) object {
	return object{"retryLimit": tries, "pipeline": []object{call(functionName, nil)}}
}

// parentSpec has one Operation run at a time, so that the newest is the last to finish, and is kept.
func parentSpec(metadata object) object {
	return object{
		"concurrencyPolicy": "Forbid", "operationTemplate": object{"metadata": metadata, "spec": callSpec(manyTries)},
		"successfulHistoryLimit": int64(keptOperations), "failedHistoryLimit": int64(keptOperations),
	}
}

func (p *planner) defineOperations(registry, function string) []step {
	action, watch := callSpec(manyTries), parentSpec(object{})
	action["compositeTypeRef"] = object{"apiVersion": xCaches.apiVersion(), "kind": xCaches.Kind}
	watch["watch"] = object{
		"apiVersion": "v1", "kind": configMaps.Kind, "namespace": platform, "matchLabels": object{labelWatched: "true"},
	}
	return append([]step{
		apply(functions, "", functionName, object{
			"metadata": object{"annotations": object{"tenon.dev/endpoint": function}},
			"spec":     object{"package": imageOf(registry, functions, 0)},
		}),
		apply(actions, "", actionName(), object{"spec": action}),
		apply(watchOperations, "", watchName, object{"spec": watch}),
		p.applyCron(),
	}, p.changeWatched()...)
}

func actionName() string { return "count." + caches.crdName() }

func (p *planner) addRun(namespace string, b behaviour) *run {
	r := &run{namespace: namespace, name: p.fresh(string(b) + "-"), behaviour: b, waiting: b == waits, changed: p.round}
	p.runs = append(p.runs, r)
	return r
}

func (p *planner) callFunction() []step {
	r, tries := p.addRun("", pick(p.rand, []behaviour{succeeds, failsOnce, fails})), int64(manyTries)
	if r.behaviour == fails {
		tries = fewTries
	}
	return []step{apply(operationRuns, "", r.name, object{"spec": callSpec(tries)})}
}

// runAction waits for nothing: the Action and the claim are there from the start.
func (p *planner) runAction() []step {
	c := p.caches[0]
	r := p.addRun(c.namespace, pick(p.rand, []behaviour{succeeds, failsOnce}))
	return []step{apply(actionRuns, r.namespace, r.name,
		object{"spec": object{"actionRef": named(actionName()), "claimRef": named(c.name)}})}
}

func effect(name string, data object) step {
	return apply(configMaps, platform, name, object{"data": data})
}

func (p *planner) startWaiting() []step {
	r := p.addRun("", waits)
	spec := graphOf(object{"resources": []object{
		{
			"id": "first", "template": effect(r.name, object{"value": r.name}).Body,
			"readyWhen": []string{"${first.data.value == 'edited'}"},
		},
		{"id": "second", "template": effect(r.second(), object{"value": "${first.data.value}"}).Body},
	}})
	spec["retryLimit"] = int64(manyTries)
	return []step{apply(operationRuns, "", r.name, object{"spec": spec})}
}

// endWaiting edits a resource that has been applied. If the Operation applied it again, the edit would be lost.
func (p *planner) endWaiting() []step {
	i := slices.IndexFunc(p.runs, func(r *run) bool { return r.waiting })
	if i < 0 {
		return nil
	}
	r, before := p.runs[i], wants{}
	before.addRun(r)
	r.waiting, r.changed = false, p.round
	return []step{{Verb: verbAwaitClaims, Wants: before}, effect(r.name, object{"value": "edited"})}
}

func (p *planner) changeWatched() []step {
	p.watchedValue = p.fresh("w")
	return []step{apply(configMaps, platform, watched,
		object{"metadata": object{"labels": object{labelWatched: "true"}}, "data": object{"value": p.watchedValue}})}
}

func (m *model) applyCron() step {
	spec := parentSpec(ofEdition(m.schedules))
	// Unlike a pause, this leaves the history to be pruned.
	if spec["schedule"] = "@every 10000h"; m.scheduled {
		spec["schedule"] = "@every 2s"
	}
	return apply(cronOperations, "", cronName, object{"spec": spec})
}

func (p *planner) startSchedule() []step {
	if p.scheduled {
		return nil
	}
	p.scheduled, p.schedules = true, p.schedules+1
	return []step{p.applyCron()}
}

// endRound stops the schedule once it has run, so that the cluster can settle. It deletes the runs that an audit has
// seen finished, so that they do not pile up.
func (p *planner) endRound() (steps []step) {
	if p.scheduled {
		ran := wants{}
		ran.addCron(p.schedules)
		p.scheduled = false
		steps = []step{{Verb: verbAwaitClaims, Wants: ran}, p.applyCron()}
	}
	for _, r := range filter(p.runs, func(r *run) bool { return !r.waiting && r.changed < p.round }) {
		p.runs = without(p.runs, r)
		steps = append(steps, step{Verb: verbDelete, Kind: r.kind(), Namespace: r.namespace, Name: r.name},
			effect(r.name, nil).as(verbDiscard), effect(r.second(), nil).as(verbDiscard))
	}
	return steps
}

// childKey is for the Operations of a CronOperation or WatchOperation whose condition Succeeded has some status.
func childKey(parent, status string) string { return key(operationRuns.Kind, "of", parent, status) }

func (w wants) addOperations(m *model) {
	for _, r := range m.runs {
		w.addRun(r)
	}
	w.addCron(m.schedules)
	w[key(watchOperations.Kind, watchName)] = want{facts: facts{"Watching": "True"}}
	w[key(configMaps.Kind, platform, watched)] = want{facts: facts{"value": m.watchedValue, "handled": "true"}}
	for name, k := range map[string]kind{cronName: cronOperations, watchName: watchOperations} {
		for status, result := range map[string]string{"True": reasonSuccess, "False": reasonInterrupted} {
			w[childKey(name, status)] = want{
				optional: true, most: keptOperations, allowedDeletions: math.MaxInt,
				facts: facts{"owner": key(k.Kind, name), "result": result},
			}
		}
	}
}

func (w wants) addCron(schedules int) {
	w[key(cronOperations.Kind, cronName)] = want{
		facts: facts{"Scheduling": "True", "edition of the last run": when(schedules > 0, strconv.Itoa(schedules))},
	}
}

func (w wants) addRun(r *run) {
	result, values := reasonSuccess, map[string]string{r.name: r.name}
	switch {
	case r.behaviour == fails:
		result, values = reasonError, nil
	case r.waiting:
		result = resultWaiting
	case r.behaviour == waits:
		values = map[string]string{r.name: "edited", r.second(): "edited"}
	}
	w[r.key()] = want{facts: facts{"result": result}}
	for name, value := range values {
		w[key(configMaps.Kind, platform, name)] = want{madeBy: r.key(), facts: facts{"value": value}}
	}
}

// withInterruptions accepts that a run was interrupted, and may have applied some of its resources. The object log
// checks that it had a reason.
func (w wants) withInterruptions(present map[string]*observed) wants {
	interrupted := func(k string) bool {
		return present[k] != nil && present[k].result() == reasonInterrupted && present[k].parent() == ""
	}
	out := maps.Clone(w)
	for k, wanted := range w {
		if wanted.facts["result"] != "" && interrupted(k) {
			wanted.facts = facts{"result": reasonInterrupted}
			out[k] = wanted
		} else if interrupted(wanted.madeBy) {
			wanted.optional = true
			out[k] = wanted
		}
	}
	return out
}

// parent names the CronOperation or WatchOperation of an Operation, if it has one.
func (t *observed) parent() string {
	if owner := metav1.GetControllerOfNoCopy(t); owner != nil {
		return owner.Name
	}
	return ""
}

func (t *observed) finished() bool {
	status := str(t.condition(conditionSucceeded), "status")
	return status == "True" || status == "False"
}

func (t *observed) result() string {
	switch c := t.condition(conditionSucceeded); {
	case t.finished():
		return str(c, "reason")
	case str(t.Object, "status", "holder") == "" && len(items(t.Object, "status", "appliedResourceRefs")) == 1:
		return resultWaiting
	default:
		return fmt.Sprint("unfinished: ", t.Object["status"])
	}
}

// addOperation lets the facts of a parent, or of what it watches, tell of its Operations.
func (d directory) addOperation(t *observed) {
	d[key("edition", t.GetName())] = t.GetLabels()[labelEdition]
	d[key("handled", t.GetAnnotations()[annotationVersion])] = "true"
}

func (t *observed) operationFacts(d directory) facts {
	switch k := t.GetKind(); {
	case k == operationRuns.Kind || k == actionRuns.Kind:
		return facts{"result": t.result()}
	case k == watchOperations.Kind:
		return t.withConditions(facts{}, "Watching")
	case k == cronOperations.Kind:
		last, _ := time.Parse(time.RFC3339, str(t.Object, "status", "lastScheduleTime")) // There may be none.
		edition := d[key("edition", fmt.Sprint(t.GetName(), "-", last.Unix()))]
		return t.withConditions(facts{"edition of the last run": edition}, "Scheduling")
	case k == configMaps.Kind && t.GetName() == watched:
		return facts{"value": t.payload()["value"], "handled": d[key("handled", t.GetResourceVersion())]}
	default:
		return nil
	}
}
