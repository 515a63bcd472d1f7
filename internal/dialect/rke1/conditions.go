package rke1

import (
	"cmp"
	"net/netip"

	"stockman.dev/stockman/internal/dialect/fate"
)

// RKE1 reads YAML 1.1, which has more words for a boolean than true and false.
var (
	isTrue  = fate.Condition{Text: "it is true", Holds: fate.Is("true", "yes", "on", "y").Holds}
	isFalse = fate.Condition{Holds: fate.Is("false", "no", "off", "n").Holds}
)

// isZero holds for a zero that was written in quotes.
var isZero = fate.Condition{Holds: fate.Is("0").Holds}

// keyIs holds for a mapping whose key has the given value.
func keyIs(key, value string) fate.Condition {
	return fate.Condition{
		Text:  "`" + key + "` is `" + value + "`",
		Holds: func(v fate.Value) bool { return fate.Is(value).Holds(v.Get(key)) },
	}
}

// keyUnset holds for a mapping whose key is absent, empty or false.
func keyUnset(key string) fate.Condition {
	return fate.Condition{
		Text:  "`" + key + "` is not set",
		Holds: func(v fate.Value) bool { return v.Get(key).IsZero() || isFalse.Holds(v.Get(key)) },
	}
}

// isDNSAddress holds for the address at which Stockman puts the cluster's DNS.
func isDNSAddress(file fate.Value) fate.Condition {
	return fate.Condition{
		Text: "it is that address",
		Holds: func(v fate.Value) bool {
			serviceRange, _ := serviceRanges(file)
			text, _ := serviceRange.Text()
			prefix, err := netip.ParsePrefix(cmp.Or(text, defaultServiceCIDR))
			if err != nil {
				return false
			}
			address := prefix.Masked().Addr()
			for range 10 {
				address = address.Next()
			}
			return fate.Is(address.String()).Holds(v)
		},
	}
}
