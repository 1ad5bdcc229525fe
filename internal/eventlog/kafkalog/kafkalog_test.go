package kafkalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"

	"byline/internal/eventlog"
	"byline/internal/eventlog/dispatch"
	"byline/internal/eventlog/logtest"
	"byline/internal/model"
	"byline/internal/store/storetest"
	"byline/internal/testenv"
)

const live = eventlog.Live

var must = storetest.Must

func private(t *testing.T, partitions int32) Config {
	return Config{
		Brokers: testenv.Kafka(t), Prefix: testenv.KafkaPrefix(t), Partitions: partitions,
		Logger: slog.New(slog.NewTextHandler(&testOutput{t: t}, nil)),
	}
}

// testOutput drops what the driver's goroutines log once a test is over.
type testOutput struct{ t *testing.T }

func (o *testOutput) Write(line []byte) (int, error) {
	if o.t.Context().Err() != nil {
		return len(line), nil
	}
	return o.t.Output().Write(line)
}

func open(t *testing.T, config Config) *Log {
	t.Helper()
	log, err := Open(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	return log
}

func TestConformance(t *testing.T) {
	logtest.Run(t, func(t *testing.T) logtest.Open {
		config := private(t, defaultPartitions)
		var log *Log
		return func() eventlog.Log {
			if log != nil {
				must(t, log.Close())
			}
			log = open(t, config)
			return log
		}
	})
}

func TestNodesThatStartAtOnceShareTheSites(t *testing.T) {
	t.Parallel()
	config, nodes := private(t, 6), make([]*Log, 3)
	var starts errgroup.Group
	for i := range nodes {
		starts.Go(func() (err error) {
			if nodes[i], err = Open(t.Context(), config); err == nil {
				t.Cleanup(func() { nodes[i].Close() })
			}
			return err
		})
	}
	must(t, starts.Wait())
	var consumers []*logtest.Consumer
	for _, node := range nodes {
		consumers = append(consumers, logtest.Consume(t, node, nil))
	}
	for round := range 2 {
		owners := map[string]*logtest.Consumer{}
		logtest.Eventually(t, "each consumer has sites, and each site one consumer", func() bool {
			clear(owners)
			for _, consumer := range consumers {
				before := len(owners)
				for _, site := range logtest.Sites() {
					if consumer.Owns(site) {
						if owners[site] != nil {
							return false
						}
						owners[site] = consumer
					}
				}
				if len(owners) == before {
					return false
				}
			}
			return len(owners) == len(logtest.Sites())
		})
		for site := range owners {
			logtest.Append(t, nodes[0], eventlog.Lanes[round], site, site)
		}
		for site, owner := range owners {
			owner.Want(nodes[1], eventlog.Lanes[round], site, site)
		}
		consumers[0].Stop()
		consumers = consumers[1:]
	}
}

// moveGroup does what an operator's tool does while no worker runs.
func moveGroup(t *testing.T, log *Log, offset int64) {
	t.Helper()
	must(t, log.offsets.commit(log.config.workerGroup(), "", sarama.GroupGenerationUndefined, map[partitionID]position{{log.config.laneTopic(live), 0}: {offset: offset}}))
}

func TestARewoundGroupReadsAgain(t *testing.T) {
	t.Parallel()
	log := open(t, private(t, 1))
	logtest.Append(t, log, live, "site", "a", "b", "c")
	consumer := logtest.Consume(t, log, nil)
	consumer.Want(log, live, "site", "a", "b", "c")
	consumer.Stop()
	moveGroup(t, log, 1)
	logtest.Consume(t, log, nil).Want(log, live, "site", "b", "c")
}

func TestLostRecordsAreALoudError(t *testing.T) {
	t.Parallel()
	expire := func(t *testing.T, log *Log, before int64) {
		must(t, log.offsets.admin.DeleteRecords(log.config.laneTopic(live), map[int32]int64{0: before}))
	}
	for name, c := range map[string]struct {
		lose func(*testing.T, *Log)
		said string
		kept []string
	}{
		"before any was read": {func(t *testing.T, log *Log) { expire(t, log, 2) }, "offsets 0 to 1 expired", []string{"c"}},
		"after one was read":  {func(t *testing.T, log *Log) { moveGroup(t, log, 1); expire(t, log, 2) }, "offsets 1 to 1 expired", []string{"c"}},
		"from the tail":       {func(t *testing.T, log *Log) { moveGroup(t, log, 9) }, "lost its tail", []string{"a", "b", "c"}},
	} {
		t.Run(name, func(t *testing.T) {
			config := private(t, 1)
			log := open(t, config)
			logtest.Append(t, log, live, "site", "a", "b", "c")
			c.lose(t, log)
			if err := logtest.Consume(t, log, nil).Wait(); !errors.Is(err, ErrRecordsLost) || !strings.Contains(err.Error(), c.said) {
				t.Fatalf("Consume returned %v", err)
			}
			config.AcceptLoss = true
			consumer := logtest.Consume(t, open(t, config), nil)
			logtest.Eventually(t, "the loss is accepted", func() bool { return consumer.Owns("site") })
			consumer.Want(log, live, "site", c.kept...)
			consumer.Stop()
			logtest.Append(t, log, live, "site", "d")
			logtest.Consume(t, log, nil).Want(log, live, "site", "d")
		})
	}
	t.Run("while their site fails", func(t *testing.T) {
		log := open(t, private(t, defaultPartitions))
		site := siteIn(log, 0)
		logtest.Append(t, log, live, site, logtest.Numbered("large", 12, eventlog.MaxRecordBytes)...)
		consumer := logtest.Consume(t, log, func(context.Context, dispatch.Queue) error { return errors.New("in trouble") })
		logtest.Drain(t, log, live, siteIn(log, 0, site)) // all was read, so most was evicted
		expire(t, log, 2)
		if err := consumer.Wait(); !errors.Is(err, ErrRecordsLost) {
			t.Fatalf("Consume returned %v", err)
		}
	})
}

func siteIn(log *Log, partition int32, except ...string) string {
	for n := 0; ; n++ {
		if site := fmt.Sprint("site", n); log.partitionOf(site) == partition && !slices.Contains(except, site) {
			return site
		}
	}
}

// network can be cut off, and can lose replies.
type network struct {
	down, lossy atomic.Bool
	lost        atomic.Int64
}

func (n *network) Dial(protocol, address string) (net.Conn, error) {
	if n.down.Load() {
		return nil, errors.New("the network is down")
	}
	conn, err := net.Dial(protocol, address)
	return faultyConn{conn, n}, err
}

type faultyConn struct {
	net.Conn
	network *network
}

func (c faultyConn) Read(into []byte) (int, error) {
	count, err := c.Conn.Read(into)
	if c.network.down.Load() || c.network.lossy.Load() && rand.IntN(40) == 0 {
		c.network.lost.Add(1)
		return 0, errors.Join(net.ErrClosed, c.Close())
	}
	return count, err
}

func TestLostRepliesLoseNothingAcknowledged(t *testing.T) {
	t.Parallel()
	config, faults := private(t, 2), &network{}
	config.Dialer = faults
	log := open(t, config)
	consumer := logtest.Consume(t, log, nil)
	faults.lossy.Store(true)
	sites := logtest.Sites()[:16]
	acknowledged := make([][]string, len(sites))
	var writers sync.WaitGroup
	for i, site := range sites {
		writers.Go(func() {
			for n := 0; n < 50 || faults.lost.Load() < 20; n++ {
				switch err := log.Append(t.Context(), live, site, fmt.Append(nil, n)); {
				case err == nil:
					acknowledged[i] = append(acknowledged[i], fmt.Sprint(n))
				case model.CodeOf(err) != model.Unavailable:
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	faults.lossy.Store(false)
	for i, site := range sites {
		logtest.Drain(t, log, live, site)
		got := consumer.Records(live, site)
		if len(acknowledged[i]) == 0 || slices.ContainsFunc(acknowledged[i], func(record string) bool { return !slices.Contains(got, record) }) {
			t.Errorf("%s had %v acknowledged, and got %v", site, acknowledged[i], got)
		}
	}
}

func TestAnOutageRefusesAppendsAndAgesTheBacklog(t *testing.T) {
	t.Parallel()
	config, faults := private(t, 1), &network{}
	config.Dialer = faults
	log := open(t, config)
	consumer := logtest.Consume(t, log, nil)
	logtest.Append(t, log, live, "site", "before")
	consumer.Want(log, live, "site", "before")

	faults.down.Store(true)
	cut := time.Now()
	if err := log.Append(t.Context(), live, "other", []byte("during")); model.CodeOf(err) != model.Unavailable {
		t.Fatalf("Append returned %v", err)
	}
	if least := time.Since(cut); logtest.Backlog(t, log, live, "site").Age < least {
		t.Errorf("nothing was seen for %s, but the backlog is %+v", least, logtest.Backlog(t, log, live, "site"))
	}

	logtest.Eventually(t, "the log is not ready", func() bool { return log.Ready(t.Context()) != nil })

	faults.down.Store(false)
	logtest.Eventually(t, "the log is ready", func() bool { return log.Ready(t.Context()) == nil })
	logtest.Eventually(t, "appends are taken again", func() bool { return log.Append(t.Context(), live, "other", []byte("probe")) == nil })
	logtest.Append(t, log, live, "site", "after")
	consumer.Want(log, live, "site", "before", "after")
}

func TestLanesOfUnequalWidthAreRefused(t *testing.T) {
	t.Parallel()
	config := private(t, 2)
	must(t, testenv.KafkaAdmin(t).CreateTopic(config.laneTopic(live), &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false))
	if _, err := Open(t.Context(), config); model.CodeOf(err) != model.Invalid {
		t.Fatalf("Open returned %v", err)
	}
}
