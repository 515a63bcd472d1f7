//go:build linux

package node

import (
	"testing"

	"stockman.dev/stockman/internal/protocol"
)

func TestOnlyStepsAndAlarmsAreNews(t *testing.T) {
	db := func(size, used, quota int32, alarms ...string) *protocol.Database {
		return &protocol.Database{SizeMiB: size, UsedMiB: used, QuotaMiB: quota, Alarms: alarms}
	}
	for name, c := range map[string]struct {
		shown, fresh *protocol.Database
		want         bool
	}{
		"a new cluster settles":    {db(1, 1, 4096), db(9, 4, 4096), false},
		"a large one is compacted": {db(800, 790, 4096), db(800, 730, 4096), false},
		"it stays full":            {db(16, 16, 16, protocol.NoSpace), db(16, 16, 16, protocol.NoSpace), false},
		"it grows":                 {db(1, 1, 4096), db(20, 20, 4096), true},
		"it turns wasteful":        {db(1200, 801, 4096), db(1200, 799, 4096), true},
		"its quota changes":        {db(1, 1, 16), db(1, 1, 32), true},
		"an alarm":                 {db(16, 16, 16), db(16, 16, 16, protocol.NoSpace), true},
		"any change under one":     {db(16, 16, 16, protocol.NoSpace), db(16, 15, 16, protocol.NoSpace), true},
	} {
		if got := isNews(c.shown, c.fresh); got != c.want {
			t.Errorf("%s: news is %t", name, got)
		}
	}
}
