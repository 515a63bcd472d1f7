package hub

import (
	"slices"
	"strings"
	"unicode"

	"stockman.dev/stockman/internal/protocol"
)

const (
	maxText      = 1024
	maxProcesses = 32
)

// tame makes an untrusted report fit to be stored in a status and shown on a
// terminal: bounded, with unique names and no control characters.
func tame(r *protocol.Report) {
	texts := []*string{&r.Problem, &r.Cluster, &r.Host.Arch, &r.Host.Address, &r.Host.Dir}
	seen := map[string]bool{}
	r.Processes = slices.DeleteFunc(r.Processes[:min(len(r.Processes), maxProcesses)], func(p protocol.ProcessReport) bool {
		name := tameText(p.Name)
		defer func() { seen[name] = true }()
		return name == "" || seen[name]
	})
	for i := range r.Processes {
		p := &r.Processes[i]
		texts = append(texts, &p.Name, &p.Message, (*string)(&p.State))
	}
	r.MissingImages = r.MissingImages[:min(len(r.MissingImages), 5)]
	for i := range r.MissingImages {
		texts = append(texts, &r.MissingImages[i])
	}
	r.Members = r.Members[:min(len(r.Members), 100)]
	for i := range r.Members {
		texts = append(texts, &r.Members[i].PeerURL)
	}
	if r.Node != nil {
		texts = append(texts, &r.Node.Message, &r.Node.Version)
	}
	if r.System != nil {
		texts = append(texts, &r.System.DNSProblem)
	}
	for _, text := range texts {
		*text = tameText(*text)
	}
}

func tameText(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text[:min(len(text), maxText)], ""))
}
