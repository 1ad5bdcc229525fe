package lifecycle_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/naive"
	"byline/internal/testenv"
)

// onEveryTier gives a site a day that reports read from each of the four nodes.
func onEveryTier(t *testing.T, replicas string) *installation {
	in := install(t, apptest.With(func(config *app.Config) { config.Cache = false }))
	in.byline("policy replicas=" + replicas)
	in.send(in.addSite("news.example", "UTC", ""), start.Add(-150*day), start.Add(-50*day), start.Add(-6*time.Minute), start)
	in.checkReports()
	return in
}

func TestLosingNodes(t *testing.T) {
	nodes := testenv.Nodes(t)
	if len(nodes) != 4 {
		t.Fatalf("this test needs all four search nodes, not %v", nodes)
	}
	replicated, bare := onEveryTier(t, "1"), onEveryTier(t, "0")
	settled := func() bool {
		for _, shard := range append(replicated.shards(), bare.shards()...) {
			if shard["state"] != "STARTED" {
				return false
			}
		}
		return true
	}
	for _, elected := range []bool{true, false} {
		eventually(t, "every shard has started", settled)
		victim := replicated.cat("master", "node")[0]["node"]
		if !elected {
			victim = map[bool]string{true: "warm", false: "cold"}[victim == "cold"]
		}
		t.Logf("killing %s; elected master: %t", victim, elected)
		node := testenv.Server(t, victim)
		node.Kill()
		if !elected {
			replicated.Must(replicated.compareReports())
		}
		replicated.send(replicated.sites[0], start.Add(-150*day), start.Add(-50*day), start)
		replicated.checkReports()

		_, err := bare.api.Ask(t.Context(), bare.daily(bare.sites[0]))
		if refusal, ok := errors.AsType[*naive.Refusal](err); !ok || refusal.Status != http.StatusServiceUnavailable {
			t.Errorf("without a copy of a shard, the report gave %v", err)
		}
		eventually(t, "the cluster has noticed", func() bool { return len(replicated.cat("nodes", "name")) == 3 })
		if plan := replicated.byline("tier --dry-run"); strings.Contains(plan, "move ") || !strings.Contains(plan, "a node has just left") {
			t.Errorf("a restart should move nothing:\n%s", plan)
		}
		bare.refuses("tier --no-merge", "--drop-lost")
		bare.says("status", "a shard without a node")
		if !elected {
			bare.byline("tier --no-merge --drop-lost")
			bare.checkReports()
		}
		node.Start()
		eventually(t, "the reports are right again", func() bool { return bare.compareReports() == nil })
	}
	eventually(t, "every shard has started", settled)
	bare.byline("tier --no-merge")
	bare.checkTiers()
	replicated.checkReports()
}
