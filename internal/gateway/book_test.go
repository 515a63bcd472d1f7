package gateway

import (
	"testing"
	"testing/synctest"
	"time"

	"stockman.dev/stockman/internal/tunnel"
)

func TestEachRefusedAgentIsGivenATimeOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var door strangers
		refuse := func(address string) time.Duration {
			if _, ok := door.admit(address, 0); ok {
				t.Fatal("it was admitted")
			}
			return door.book(address)
		}
		for i := range time.Duration(20_000) {
			if got, want := refuse("crowded"), min((i+1)*bookEvery, tunnel.MaxRetryAfter); got != want {
				t.Fatalf("refusal %d gets %s, want %s", int(i), got, want)
			}
		}
		elsewhere := refuse("another")
		time.Sleep(time.Hour)
		if later := refuse("crowded"); elsewhere != bookEvery || later != bookEvery {
			t.Errorf("another address waits %s, and this one later %s", elsewhere, later)
		}
	})
}
