package hub

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"stockman.dev/stockman/internal/protocol"
)

// Limits on a report. What is cut from a list of wants is reported again once
// the rest has been met.
const (
	maxText      = 1024
	maxProcesses = 32
	maxWants     = 64
	maxImages    = 5
	maxMembers   = 100
	maxFindings  = 40
	maxAlarms    = 4
	maxKubelets  = 20
)

// tame makes an untrusted report fit to be stored in a status and shown on a
// terminal: bounded, with unique names and no control characters.
func tame(r *protocol.Report) {
	texts := []*string{&r.Problem, &r.FullDisk, &r.Cluster, &r.Config, &r.Host.Arch, &r.Host.Address, &r.Host.Address6, &r.Host.Dir, &r.Host.CNIDir, &r.Host.ResolvConf}
	seen := map[string]bool{}
	r.Processes = slices.DeleteFunc(first(r.Processes, maxProcesses), func(p protocol.ProcessReport) bool {
		name := Tame(p.Name)
		defer func() { seen[name] = true }()
		return name == "" || seen[name]
	})
	for i := range r.Processes {
		p := &r.Processes[i]
		texts = append(texts, &p.Name, &p.Hash, &p.Message, (*string)(&p.State))
	}
	r.MissingBlobs, r.MissingImages = first(r.MissingBlobs, maxWants), first(r.MissingImages, maxImages)
	for _, list := range [][]string{r.MissingBlobs, r.MissingImages} {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	r.WantedCerts = slices.DeleteFunc(first(r.WantedCerts, maxWants), func(w protocol.WantedCert) bool { return len(w.PublicKey) > maxText })
	for i := range r.WantedCerts {
		texts = append(texts, &r.WantedCerts[i].Path)
	}
	r.Members = first(r.Members, maxMembers)
	for i := range r.Members {
		texts = append(texts, &r.Members[i].PeerURL)
	}
	if s := r.Survey; s != nil {
		texts, s.Findings = append(texts, &s.ID, &s.Doing), first(s.Findings, maxFindings)
		for i := range s.Findings {
			texts = append(texts, &s.Findings[i].Check, &s.Findings[i].Message, &s.Findings[i].Peer)
		}
	}
	if d := r.Database; d != nil {
		texts, d.Alarms = append(texts, &d.Task, &d.TaskProblem), first(d.Alarms, maxAlarms)
		for i := range d.Alarms {
			texts = append(texts, &d.Alarms[i])
		}
	}
	if f := r.Refused; f != nil {
		texts = append(texts, &f.Process, &f.Hash, &f.Problem)
	}
	if e := r.External; e != nil {
		texts = append(texts, (*string)(&e.State), &e.Detail)
	}
	if s := r.Snapshot; s != nil {
		texts = append(texts, &s.ID, &s.Name, &s.Problem)
	}
	if p := r.Prepared; p != nil {
		texts, p.Missing = append(texts, &p.ID, &p.Problem), first(p.Missing, maxWants)
		for i := range p.Missing {
			texts = append(texts, &p.Missing[i])
		}
	}
	if b := r.Backup; b != nil {
		texts = append(texts, &b.Plan, &b.List, &b.Uploaded, &b.Problem, &b.Stamp.Server, &b.Stamp.Spec)
	}
	r.Certs = first(r.Certs, maxWants)
	for i := range r.Certs {
		texts = append(texts, &r.Certs[i].Path)
	}
	if r.Node != nil {
		texts = append(texts, &r.Node.Message, &r.Node.Version, &r.Node.Applied)
	}
	if r.System != nil {
		texts = append(texts, &r.System.DNSProblem, &r.System.Applied)
	}
	if c := r.Imported; c != nil {
		texts = append(texts, &c.Instance, &c.Version, &c.Revision, &c.Server, &c.CA, &c.Endpoint, &c.Problem)
		if c.Found != nil {
			tameFound(c.Found)
		}
		if c.Census != nil {
			texts = append(texts, tameCensus(c.Census)...)
		}
	}
	for _, text := range texts {
		*text = Tame(*text)
	}
}

// tameCensus returns the texts that are left to tame.
func tameCensus(c *protocol.Census) []*string {
	texts, kubelets := []*string{&c.Kubernetes, &c.Distribution}, map[string]int32{}
	for _, version := range first(slices.Sorted(maps.Keys(c.Kubelets)), maxKubelets) {
		kubelets[Tame(version)] += c.Kubelets[version]
	}
	c.Kubelets, c.NotReady = kubelets, first(c.NotReady, protocol.MaxNotReady)
	for i := range c.NotReady {
		texts = append(texts, &c.NotReady[i])
	}
	return texts
}

// first copies, so that what is cut off can be freed.
func first[T any](list []T, n int) []T { return slices.Clone(list[:min(len(list), n)]) }

// Tame makes any text from a managed cluster fit for a status.
func Tame(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text[:min(len(text), maxText)], ""))
}
