package kafkalog

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/IBM/sarama"

	"byline/internal/eventlog/logtest"
)

func producer(t *testing.T, config Config, adjust func(*sarama.Config)) sarama.SyncProducer {
	t.Helper()
	driver := sarama.NewConfig()
	driver.Version, driver.Producer.Return.Successes = sarama.V4_0_0_0, true
	adjust(driver)
	p, err := sarama.NewSyncProducer(config.Brokers, driver)
	must(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

func produce(t *testing.T, p sarama.SyncProducer, config Config, values ...string) {
	t.Helper()
	for _, value := range values {
		_, _, err := p.SendMessage(&sarama.ProducerMessage{Topic: config.PublicTopic(), Value: sarama.StringEncoder(value)})
		must(t, err)
	}
}

// readPublic consumes the public topic. The result drains it, and returns what judge found no fault with.
func readPublic(t *testing.T, log *Log, judge func(Message) (reason string, err error)) func() []Message {
	var mu sync.Mutex
	var accepted []Message
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		err := log.ConsumePublic(t.Context(), func(_ context.Context, messages []Message) (rejections []Rejection, _ error) {
			var good []Message
			for _, message := range messages {
				switch reason, err := judge(message); {
				case err != nil:
					return nil, err
				case reason != "":
					rejections = append(rejections, Rejection{message, reason})
				default:
					good = append(good, message)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			accepted = append(accepted, good...)
			return rejections, nil
		})
		if err != nil {
			t.Error(err)
		}
	})
	return func() []Message {
		logtest.Drain(t, log, live, "any")
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(accepted)
	}
}

func TestDeadLettersAreListedReplayedAndDiscarded(t *testing.T) {
	t.Parallel()
	config := private(t, 1)
	log := open(t, config)
	produce(t, producer(t, config, func(driver *sarama.Config) {
		driver.Producer.Compression, driver.Producer.MaxMessageBytes = sarama.CompressionZSTD, 8<<20
	}), config, "good", "early", "bad", strings.Repeat("huge", 1<<20))
	if backlog := logtest.Backlog(t, open(t, config), live, "any"); backlog.Records != 4 {
		t.Errorf("four public messages wait, but the backlog is %+v", backlog)
	}
	var failed, mended atomic.Bool
	accepted := readPublic(t, log, func(m Message) (string, error) {
		switch value := string(m.Value); {
		case !failed.Swap(true):
			return "", errors.New("a passing fault")
		case value == "good" || value == "early" && mended.Load():
			return "", nil
		default:
			return "not " + value[:3], nil
		}
	})
	list := func(offset int64, limit int, wantWaiting int64, wantMore bool, wantReasons ...string) []DeadLetter {
		t.Helper()
		letters, waiting, more, err := log.DeadLetters(t.Context(), offset, limit)
		if err != nil || waiting != wantWaiting || more != wantMore ||
			!slices.EqualFunc(letters, wantReasons, func(l DeadLetter, reason string) bool { return l.Reason == reason }) {
			t.Fatalf("listed %.20v of %d, more: %t, %v", letters, waiting, more, err)
		}
		return letters
	}
	if got := accepted(); len(got) != 1 || got[0].Source != "0/0" {
		t.Fatalf("accepted %v", got)
	}
	early := list(0, 2, 3, true, "not ear", "not bad")[0].Message
	if huge := list(2, 2, 3, false, "not hug")[0]; !huge.Truncated {
		t.Error("a letter too large to keep is not marked")
	}

	mended.Store(true)
	if replayed, err := log.ReplayDeadLetters(t.Context()); err != nil || replayed != 2 {
		t.Fatalf("replayed %d, %v", replayed, err)
	}
	if got := accepted(); len(got) != 2 || string(got[1].Value) != "early" || got[1].Source != "0/1" || !got[1].Time.Equal(early.Time) {
		t.Fatalf("the replay of %v gave %v", early, got)
	}
	list(0, 10, 1, false, "not bad")

	if discarded, err := log.DiscardDeadLetters(t.Context()); err != nil || discarded != 1 {
		t.Fatalf("discarded %d, %v", discarded, err)
	}
	list(0, 10, 0, false)
}

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	t.Parallel()
	config := private(t, 1)
	log := open(t, config)
	p := producer(t, config, func(driver *sarama.Config) {
		driver.Net.MaxOpenRequests, driver.Producer.RequiredAcks = 1, sarama.WaitForAll
		driver.Producer.Idempotent, driver.Producer.Transaction.ID = true, config.Prefix
		driver.Producer.Transaction.Retry.Max, driver.Producer.Retry.Max = 600, 600 // the broker first makes its own topic
	})
	for _, c := range []struct {
		value string
		end   func() error
	}{{"aborted", p.AbortTxn}, {"committed", p.CommitTxn}, {"aborted", p.AbortTxn}, {"open", func() error { return nil }}} {
		must(t, p.BeginTxn())
		produce(t, p, config, c.value)
		must(t, c.end())
	}
	if got := readPublic(t, log, func(Message) (string, error) { return "", nil })(); len(got) != 1 || string(got[0].Value) != "committed" {
		t.Fatalf("accepted %v", got)
	}
}
