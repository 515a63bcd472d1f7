package sim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/model"
	"stockman.dev/stockman/internal/protocol"
)

// earlyMoves can be made while a cluster is being created. One that is listed twice is
// drawn twice as often.
var earlyMoves = []func(*Story){
	func(s *Story) { s.add(s.anyRoles()) },
	(*Story).remove,
	func(s *Story) { s.tune(s.anyProcess()) },
	func(s *Story) { s.tune(s.anyProcess()) },
	(*Story).misconfigure,
	func(s *Story) { name := s.anyMachine(); s.tell("%s loses power", name); s.powerOff(name) },
	func(s *Story) { name := s.anyMachine(); s.tell("%s is cut off", name); s.cutOff(name) },
	func(s *Story) { name := s.anyMachine(); s.tell("the agent of %s crashes", name); s.RestartAgent(name) },
	func(s *Story) { s.tell("the server crashes"); s.RestartServer() },
}

var laterMoves = []func(*Story){
	func(s *Story) { pick(s, Operations).begin(s) },
	func(s *Story) { pick(s, Operations).begin(s) },
	(*Story).cancel,
	(*Story).changeRoles,
	(*Story).destroy,
	(*Story).strainQuorum,
	(*Story).drainAsDrawn,
	(*Story).hinder,
	(*Story).closeWindow,
	(*Story).hinder,
	func(s *Story) {
		name, on := s.anyMachine(), !s.oneIn(3)
		s.tell("keep %s drained: %t", name, on)
		s.SetDrained(name, on)
	},
	func(s *Story) {
		if s.external {
			s.renewExternal()
			return
		} else if s.Record().Upkeep != nil {
			return // a member that grows again after its turn rests for half an hour
		}
		size := pick(s, []int32{2000, v1.DefaultQuotaMiB})
		s.tell("etcd's files grow to %d MiB", size)
		s.Store(10, size)
	},
}

func (s *Story) move() {
	if s.err == nil {
		pick(s, slices.Concat(earlyMoves, laterMoves))(s)
	}
}

func (s *Story) wanted() []string { return slices.Sorted(maps.Keys(s.roles)) }

func (s *Story) anyMachine() string { return pick(s, s.wanted()) }

func (s *Story) anyRoles() string {
	if s.external {
		return pick(s, []string{"c", "w", "cw"})
	}
	return pick(s, []string{"e", "ec", "c", "w", "ecw"})
}

func (s *Story) anyProcess() string {
	if !s.external && s.oneIn(3) {
		return protocol.Etcd
	}
	return pick(s, model.Tunable[1:])
}

func rolesOf(initials string) []v1.Role {
	return slices.DeleteFunc([]v1.Role{v1.RoleEtcd, v1.RoleControlPlane, v1.RoleWorker}, func(role v1.Role) bool {
		return !strings.Contains(initials, string(role[:1]))
	})
}

// viable reports whether the cluster would have every kind of server if a machine had other roles.
func (s *Story) viable(name, initials string) bool {
	for other, theirs := range s.roles {
		if other != name {
			initials += theirs
		}
	}
	return strings.Contains(initials, "c") && (s.external || strings.Contains(initials, "e"))
}

// add creates a machine, which is named for its first roles.
func (s *Story) add(initials string) {
	s.added++
	name := initials + strconv.Itoa(s.added)
	s.roles[name] = initials
	s.tell("add %s", name)
	if s.Add(name, rolesOf(initials)...); s.hosts {
		s.Prepare(name, v1.HostSettings{})
	}
}

func (s *Story) remove() {
	if name := s.anyMachine(); s.viable(name, "") {
		s.tell("remove %s", name)
		delete(s.roles, name)
		s.Delete(name)
	}
}

// destroy loses a host for good, and has the user replace it.
func (s *Story) destroy() {
	name := s.anyMachine()
	s.tell("%s is destroyed, and removed", name)
	s.destroyed = append(s.destroyed, name)
	s.PowerOff(name)
	s.run(s.rand.IntN(20))
	s.add(s.roles[name])
	delete(s.roles, name)
	s.Delete(name)
}

// strainQuorum asks something of etcd while a member is dead.
func (s *Story) strainQuorum() {
	voters := s.Voters()
	if len(voters) < 2 {
		return
	}
	name := pick(s, voters)
	s.tell("%s loses power", name)
	s.PowerOff(name)
	s.outages = append(s.outages, outage{s.tick + 30 + s.rand.IntN(60), func() { s.powerOn(name) }})
	s.run(s.rand.IntN(25))
	pick(s, []func(){func() { s.tune(protocol.Etcd) }, func() { s.add("e") }, s.remove, s.changeRoles, s.reboot})()
}

func (s *Story) changeRoles() {
	if name, initials := s.anyMachine(), s.anyRoles(); s.viable(name, initials) {
		s.tell("give %s the roles %s", name, initials)
		s.roles[name] = initials
		s.SetRoles(name, rolesOf(initials)...)
	}
}

func (s *Story) tune(process string) {
	s.tunings++
	s.tell("change the settings of %s", process)
	s.args[process] = map[string]string{"v": strconv.Itoa(s.tunings)}
	s.SetArgs(process, s.args[process])
}

// misconfigure gives a program an argument that breaks it, until the user puts the spec back.
func (s *Story) misconfigure() {
	process, flag := s.anyProcess(), pick(s, []string{model.Poison, model.Hang, model.Unknown})
	s.tell("give %s --%s", process, flag)
	s.SetArgs(process, map[string]string{flag: "1"})
	s.forAWhile(func() { s.tell("put back the settings of %s", process); s.SetArgs(process, s.args[process]) })
}

func (s *Story) drainAsDrawn() {
	drain := v1.Drain{Enabled: new(!s.oneIn(4))}
	hooks, workers := s.oneIn(2), intstr.Parse(pick(s, []string{"1", "2", "50%"}))
	if hooks {
		drain.PreDrainHooks, drain.PostDrainHooks = []v1.Hook{{Annotation: "pre"}}, []v1.Hook{{Annotation: "post"}}
	}
	s.tell("drain: %t, hooks: %t, workers at once: %s", *drain.Enabled, hooks, &workers)
	s.SetStrategy(v1.UpgradeStrategy{ControlPlane: v1.Rollout{Drain: &drain}, Workers: v1.Rollout{Drain: &drain, Concurrency: &workers}})
}

func (s *Story) cancel() {
	if names := s.unfinished(); len(names) > 0 {
		name := pick(s, names)
		s.tell("cancel %s", name)
		s.Cancel(name)
	} else if r := s.Record(); r.Operation.Running() && r.Operation.Type == engine.Upgrade {
		s.tell("take back the upgrade")
		s.SetVersion(r.Pinned.Version)
	}
}

// closeWindow has work wait for a maintenance window, in which there may be a patch to take.
func (s *Story) closeWindow() {
	s.tell("the maintenance window closes")
	if s.SetWindow(model.ClosedWindow); s.oneIn(3) {
		s.tunings++
		patch := fmt.Sprintf("v1.%d.%d", s.minor, 1+s.tunings)
		s.tell("follow patches, of which the newest is %s", patch)
		s.setMinor(s.minor)
		s.OfferPatch(patch)
	}
	s.outages = append(s.outages, outage{s.tick + 10 + s.rand.IntN(150), func() { s.tell("the maintenance window opens"); s.SetWindow(model.OpenWindow) }})
}

// hinder holds work up for a while.
func (s *Story) hinder() {
	name := s.anyMachine()
	unless := func(on bool, cause string) string {
		if on {
			return cause
		}
		return ""
	}
	type hindrance struct {
		what string
		set  func(on bool)
	}
	h := pick(s, []hindrance{
		{"a pause", s.Pause},
		{"a disruption budget on " + name, func(on bool) { s.Protect(name, on) }},
		{"silence of the hooks", func(on bool) { s.AnswerHooks(!on) }},
		{"a pod that cannot restart", func(on bool) { s.BlockPods(unless(on, "pod shop/db-0 is protected")) }},
		{"a full disk on " + name, func(on bool) {
			s.FailSnapshots(name, unless(on, "no space"))
			s.FailPreparing(name, unless(on, "no space"))
		}},
		{"an outage of the user's etcd", func(on bool) { s.StopExternal(externalEtcd, on) }},
	})
	s.tell("%s begins", h.what)
	h.set(true)
	s.forAWhile(func() { s.tell("%s ends", h.what); h.set(false) })
}

const externalEtcd = "https://etcd.example:2379"

// renewExternal gives the cluster a new certificate for an etcd that the user runs.
func (s *Story) renewExternal() {
	s.tunings++
	s.tell("use a new certificate for the user's etcd")
	s.SetSecrets(engine.Secrets{"etcd": {"ca.crt": []byte("ca"), "tls.crt": fmt.Append(nil, s.tunings), "tls.key": []byte("key")}})
	s.Edit(func(spec *v1.SelfManaged) {
		spec.Etcd.External = &v1.ExternalEtcd{Endpoints: []string{externalEtcd}, TLSSecretRef: v1.SecretRef{Name: "etcd"}}
	})
}

// followRemedies runs the commands that status gives for a quorum that is lost for good.
func (s *Story) followRemedies() {
	for _, w := range s.Waits() {
		switch {
		case len(s.destroyed) == 0 || s.remedy != "" && s.Ended(s.remedy) == "":
			return
		case strings.Contains(w.Remedy, "cancel the operation and run: stockman recover"):
			s.Cancel(s.Record().Operation.Name)
			fallthrough
		case strings.Contains(w.Remedy, "stockman recover"):
			s.ask(v1.OperationSpec{Type: v1.OperationRecover})
		case strings.Contains(w.Remedy, "stockman restore") || strings.Contains(w.Remedy, "restore another snapshot"):
			s.ask(v1.OperationSpec{Type: v1.OperationRestore, Restore: &v1.Restore{SnapshotName: snapshotName, Mode: v1.RestoreVersion}})
		default:
			continue
		}
		s.remedy = s.requests[len(s.requests)-1]
	}
}
