package gateway

import (
	"testing"
	"time"

	"stockman.dev/stockman/internal/pki"
)

func TestItsOwnCertificateIsRenewedWhileItRuns(t *testing.T) {
	began := time.Now()
	ca, err := pki.NewCA("gateway", began)
	if err != nil {
		t.Fatal(err)
	}
	g, serials := &Gateway{CA: ca}, map[string]bool{}
	for day := range 90 {
		now := began.AddDate(0, 0, day)
		cert, err := g.certificate(now, "stockman.example")
		if err != nil {
			t.Fatal(err)
		} else if left := cert.Leaf.NotAfter.Sub(now); left < 7*24*time.Hour {
			t.Fatalf("on day %d it has %s left", day, left)
		}
		serials[cert.Leaf.SerialNumber.String()] = true
	}
	if len(serials) > 6 {
		t.Errorf("it has made %d in 90 days", len(serials))
	}
}
