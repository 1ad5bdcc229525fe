package devcluster

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"byline/internal/localengine/searchnode"

	"go.yaml.in/yaml/v3"
)

type composeService struct {
	Image       string
	Command     []string
	Ports       []string
	Environment map[string]string
	Healthcheck struct{ Test []string }
}

func composeServices(t *testing.T) map[string]composeService {
	t.Helper()
	text, err := os.ReadFile("../../docker-compose.yml")
	if err != nil {
		t.Fatal(err)
	}
	var file struct{ Services map[string]composeService }
	if err := yaml.Unmarshal(text, &file); err != nil {
		t.Fatal(err)
	}
	return file.Services
}

// The Compose file is never run by the tests, so it must not drift from the cluster that is.
func TestComposeMatchesTheTestedCluster(t *testing.T) {
	services := composeServices(t)
	expect := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s is %q in docker-compose.yml, want %q", what, got, want)
		}
	}
	expect("Kafka's image", services["kafka"].Image, "apache/kafka:"+kafkaVersion)
	for key, want := range kafkaSettings() {
		expect(key, services["kafka"].Environment["KAFKA_"+strings.ToUpper(strings.ReplaceAll(key, ".", "_"))], want)
	}
	expect("Cassandra's image", services["cassandra"].Image, "cassandra:"+cassandraVersion)
	for _, config := range []string{cassandraConfig, strings.Join(services["cassandra"].Command, " ")} {
		if !strings.Contains(config, "commitlog_sync: batch") {
			t.Errorf("Cassandra acknowledges before it syncs in %q", config)
		}
	}
	for _, tier := range []string{"hot", "warm", "cold"} {
		node := services[tier]
		if !slices.Contains(Engines(), strings.ReplaceAll(node.Image, ":", "-")) {
			t.Errorf("%s runs %s, which `make cluster` cannot", tier, node.Image)
		}
		expect(tier+"'s tier", node.Environment["node.attr.tier"], tier)
		for key, want := range searchnode.SafeSettings() {
			expect(tier+"'s "+key, node.Environment[key], fmt.Sprint(want))
		}
	}
}

func TestComposePublishesOnlyBylineAndChecksEverything(t *testing.T) {
	for name, service := range composeServices(t) {
		if published := len(service.Ports) > 0; published != (name == "byline") {
			t.Errorf("%s publishes %v", name, service.Ports)
		}
		if len(service.Healthcheck.Test) == 0 {
			t.Errorf("%s has no health check", name)
		}
	}
}
