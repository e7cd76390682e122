package events

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func TestOnlyALeaderWithAQuorumIsBelieved(t *testing.T) {
	peers := func(first string, a, b time.Duration) []*jetstream.PeerInfo {
		return []*jetstream.PeerInfo{{Name: first, Active: a}, {Name: "c", Active: b}}
	}
	for name, tc := range map[string]struct {
		cluster jetstream.ClusterInfo
		want    bool
	}{
		"alone":         {jetstream.ClusterInfo{Leader: "a"}, true},
		"one peer lost": {jetstream.ClusterInfo{Leader: "a", Replicas: peers("b", time.Second, time.Minute)}, true},
		"cut off":       {jetstream.ClusterInfo{Leader: "a", Replicas: peers("b", 4*time.Second, 0)}, false},
		"no leader":     {jetstream.ClusterInfo{Replicas: peers("b", time.Second, time.Second)}, false},
		"a follower":    {jetstream.ClusterInfo{Leader: "a", Replicas: peers("a", time.Second, time.Second)}, false},
	} {
		if got := fromLeader(&tc.cluster); got != tc.want {
			t.Errorf("%s: %t", name, got)
		}
	}
}
