package soak

func (p *planner) createInstance() []step {
	i := &instance{
		namespace: pick(p.rand, teams), name: p.fresh("db"), size: p.fresh("s"),
		service: brokerServices[len(p.instances)%len(brokerServices)], plan: pick(p.rand, brokerPlans),
	}
	p.instances = append(p.instances, i)
	return []step{i.apply()}
}

func (p *planner) editInstance() []step {
	i := pick(p.rand, p.instances)
	if i == nil {
		return nil
	}
	i.size, i.plan, i.edited = p.fresh("s"), pick(p.rand, brokerPlans), true
	return []step{i.apply()}
}

// deleteInstance leaves it to the engine to unbind before it deprovisions.
func (p *planner) deleteInstance() []step {
	i := pick(p.rand, p.instances)
	if i == nil {
		return nil
	}
	p.instances = without(p.instances, i)
	steps := []step{i.apply().as(verbDelete)}
	for _, b := range i.bindings {
		steps = append(steps, i.applyBinding(b).as(verbDelete))
	}
	return steps
}

func (p *planner) createBinding() []step {
	i := pick(p.rand, p.instances)
	if i == nil {
		return nil
	}
	b := &binding{name: p.fresh("user"), role: p.fresh("r"), changed: p.round}
	i.bindings = append(i.bindings, b)
	return []step{i.applyBinding(b)}
}

func (p *planner) boundInstance() *instance {
	return pick(p.rand, filter(p.instances, func(i *instance) bool { return len(i.bindings) > 0 }))
}

func (p *planner) editBinding() []step {
	i := p.boundInstance()
	if i == nil {
		return nil
	}
	b := pick(p.rand, i.bindings)
	b.role, b.changed = p.fresh("r"), p.round
	return []step{i.applyBinding(b)}
}

func (p *planner) deleteBinding() []step {
	i := p.boundInstance()
	if i == nil {
		return nil
	}
	b := pick(p.rand, i.bindings)
	i.bindings = without(i.bindings, b)
	return []step{i.applyBinding(b).as(verbDelete)}
}
