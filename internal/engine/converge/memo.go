package converge

import (
	"maps"
	"reflect"
	"slices"
	"time"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/protocol"
)

// Remembering returns a Decide that gives the same answers several times as fast, since
// it seldom renders a config twice. It is for one cluster, forgets no machine, and is not
// safe for concurrent use. What a State or a Decision points to must never be changed.
func Remembering() func(time.Time, engine.State) engine.Decision {
	m := &memo{machines: map[string]*renderings{}}
	return func(now time.Time, s engine.State) engine.Decision { return decide(now, s, m) }
}

// memo holds configs by all that they were rendered from. Each input is kept until the next
// that differs, so that its pointer can stand for it.
type memo struct {
	settings *settings
	record   *engine.Record
	machines map[string]*renderings
	system   system
}

// system is the system objects' description, its Applied, and what those came from.
type system struct {
	engine.System
	applied  string
	record   *engine.Record
	machines []*renderings
}

type settings struct {
	spec    v1.SelfManaged
	secrets engine.Secrets
}

// renderings are what follows from one machine as it is, and from the settings.
type renderings struct {
	machine  engine.Machine
	settings *settings
	marks    string
	// running and halted are its configs under record.
	record          *engine.Record
	running, halted *engine.Hashed
}

// render returns a connected machine's config, or the one that halts it.
func (p *pass) render(m *engine.Machine, halted bool) *engine.Hashed {
	fresh := func() *engine.Hashed {
		how := render.Node
		if halted {
			how = render.Halted
		}
		return engine.NewHashed(how(&p.Spec, p.Secrets, p.record, m))
	}
	if p.memo == nil {
		return fresh()
	}
	held := p.renderings(m)
	if record := p.heldRecord(); held.record != record {
		held.record, held.running, held.halted = record, nil, nil
	}
	config := &held.running
	if halted {
		config = &held.halted
	}
	if *config == nil {
		*config = fresh()
	}
	return *config
}

// marksHash identifies the labels and taints that a connected machine's Node should have.
func (p *pass) marksHash(m *engine.Machine) string {
	if p.memo == nil {
		return protocol.Hash(render.MarksOf(&p.Spec, m))
	}
	held := p.renderings(m)
	if held.marks == "" {
		held.marks = protocol.Hash(render.MarksOf(&p.Spec, m))
	}
	return held.marks
}

// system describes the system objects of a cluster in which these machines are to stay.
func (p *pass) system(machines []*engine.Machine) (s engine.System, applied string) {
	if p.memo == nil || len(machines) == 0 || slices.ContainsFunc(machines, func(m *engine.Machine) bool { return m.Link != engine.LinkUp }) {
		s = render.System(&p.Spec, p.record, machines)
		return s, s.Applied()
	}
	held := &p.memo.system
	if held.record != p.heldRecord() || !slices.EqualFunc(held.machines, machines, func(r *renderings, m *engine.Machine) bool { return r == p.renderings(m) }) {
		s = render.System(&p.Spec, p.record, machines)
		*held = system{System: s, applied: s.Applied(), record: p.memo.record}
		for _, m := range machines {
			held.machines = append(held.machines, p.renderings(m))
		}
	}
	return held.System, held.applied
}

func (p *pass) heldRecord() *engine.Record {
	switch held := p.memo.record; {
	case held == nil || !rendersAlike(held, p.record):
		p.memo.record = p.record.Clone()
	case !maps.EqualFunc(held.Keys, p.record.Keys, sharesKeys):
		*held = *p.record.Clone() // it has been read anew, and what is shared is compared at once
	}
	return p.memo.record
}

func (p *pass) renderings(m *engine.Machine) *renderings {
	if p.settings == nil {
		if held := p.memo.settings; held == nil || !reflect.DeepEqual(&held.spec, &p.Spec) || !reflect.DeepEqual(held.secrets, p.Secrets) {
			p.memo.settings = &settings{p.Spec, p.Secrets}
		}
		p.settings = p.memo.settings
	}
	held := p.memo.machines[m.Name]
	if held == nil || held.settings != p.settings || !looksAlike(&held.machine, m) {
		held = &renderings{machine: *m, settings: p.settings}
		p.memo.machines[m.Name] = held
	}
	return held
}

// rendersAlike and looksAlike compare what the renderer reads of a record and of a machine.
// They are written out, since reflection would cost half of what the memo saves. The
// simulator checks that a memo changes no decision.
func rendersAlike(a, b *engine.Record) bool {
	change := func(r *engine.Record) (c engine.MemberChange) {
		if r.Member != nil && (r.Member.Admitted || r.Member.Leaving) {
			c = engine.MemberChange{Peer: r.Member.Peer, Leaving: r.Member.Leaving, Admitted: r.Member.Admitted}
		}
		return c
	}
	heading := func(r *engine.Record) (kind v1.OperationType, to *engine.Pin) {
		if c := r.Operation; c.Running() && c.To != nil {
			return c.Type, c.To
		}
		return "", nil
	}
	kindA, toA := heading(a)
	kindB, toB := heading(b)
	return a.ID == b.ID && a.Formed == b.Formed && a.Rekeying == b.Rekeying && change(a) == change(b) &&
		slices.Equal(a.Etcd, b.Etcd) && slices.Equal(a.APIs, b.APIs) && maps.Equal(a.Rounds, b.Rounds) && maps.Equal(a.Reboots, b.Reboots) &&
		a.History.Number == b.History.Number && a.History.KeepOld == b.History.KeepOld && maps.Equal(a.History.Data, b.History.Data) &&
		kindA == kindB && samePin(toA, toB) && samePin(a.Ahead, b.Ahead) && samePin(&a.Pinned, &b.Pinned) &&
		maps.EqualFunc(a.Keys, b.Keys, func(a, b engine.Ring) bool { return sharesKeys(a, b) || reflect.DeepEqual(a, b) })
}

func sharesKeys(a, b engine.Ring) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

func samePin(a, b *engine.Pin) bool {
	return a == b || a != nil && b != nil && a.Version == b.Version && a.Born == b.Born && a.Arch == b.Arch && a.Renderer == b.Renderer &&
		maps.EqualFunc(a.Programs, b.Programs, func(a, b engine.Programs) bool {
			return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer() || maps.Equal(a, b)
		})
}

func looksAlike(a, b *engine.Machine) bool {
	return a.ID == b.ID && a.NodeName == b.NodeName && a.Pool == b.Pool && a.PublicAddress == b.PublicAddress && a.ProviderID == b.ProviderID &&
		slices.Equal(a.Roles, b.Roles) && maps.Equal(a.Labels, b.Labels) &&
		maps.Equal(a.Marks.Labels, b.Marks.Labels) && slices.Equal(a.Marks.Taints, b.Marks.Taints) &&
		a.Report.Host == b.Report.Host && a.Report.History == b.Report.History
}
