package kafkalog

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"strings"
	"time"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
	"golang.org/x/net/proxy"

	"byline/internal/eventlog"
	"byline/internal/model"
	"byline/migrations"
)

const (
	defaultPartitions     = 12 // divides evenly among 1, 2, 3, 4, 6 or 12 workers
	defaultRetention      = 7 * 24 * time.Hour
	deadLetterRetention   = 30 * 24 * time.Hour // someone has to notice, and mend a producer
	defaultSessionTimeout = 10 * time.Second
	networkTimeout        = 10 * time.Second
	retryPause            = 250 * time.Millisecond
)

// Config says how to reach Kafka. Only Brokers is required.
type Config struct {
	Brokers []string // host:port
	Prefix  string   // of topics and consumer groups; default: byline
	// Installation names the store that the workers fill, and ends their groups' names. A node that was
	// given another store then cannot join them, and mark as done the records of sites that it does not know.
	Installation string

	// These apply to topics that do not exist yet. The partitions of a lane must never change.
	Partitions int32         // the most workers that share the load; default: 12
	Replicas   int16         // default: one on each broker, up to three
	Retention  time.Duration // default: 7 days

	// CleanedTopic is the full name of the topic for PublishCleaned. Empty: there is none.
	CleanedTopic string
	// SessionTimeout is how long a silent worker keeps its sites. Default: 10 s; brokers take 6 s or more.
	SessionTimeout time.Duration
	// AcceptLoss makes consumers go on from the oldest record when those they had not read are gone.
	AcceptLoss bool

	TLS       *tls.Config // nil: plain text
	Mechanism string      // PLAIN (the default with a Username), SCRAM-SHA-256 or SCRAM-SHA-512
	Username  string
	Password  string
	Dialer    proxy.Dialer // nil: TCP
	Logger    *slog.Logger
}

func (c Config) withDefaults() Config {
	c.Prefix = cmp.Or(c.Prefix, "byline")
	c.Partitions = cmp.Or(c.Partitions, defaultPartitions)
	c.Retention = cmp.Or(c.Retention, defaultRetention)
	c.SessionTimeout = cmp.Or(c.SessionTimeout, defaultSessionTimeout)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

func (c Config) laneTopic(lane eventlog.Lane) string { return c.Prefix + "-" + lane.String() + "-v1" }
func (c Config) deadLetterTopic() string             { return c.Prefix + "-dead-letters-v1" }
func (c Config) workerGroup() string                 { return c.Prefix + "-workers-" + c.Installation }
func (c Config) publicGroup() string                 { return c.Prefix + "-public-" + c.Installation }

// PublicTopic is the topic that customers' own producers write.
func (c Config) PublicTopic() string { return c.Prefix + "-events-v1" }

func (c Config) laneTopics() []string {
	return []string{c.laneTopic(eventlog.Live), c.laneTopic(eventlog.Backfill)}
}

func (c Config) topics() []migrations.Topic {
	topics := []migrations.Topic{{Name: c.deadLetterTopic(), Partitions: 1, Replicas: c.Replicas, Retention: deadLetterRetention}}
	for _, name := range append(c.laneTopics(), c.PublicTopic(), c.CleanedTopic) {
		if name != "" {
			topics = append(topics, migrations.Topic{Name: name, Partitions: c.Partitions, Replicas: c.Replicas, Retention: c.Retention})
		}
	}
	return topics
}

// connect opens a client with connections of its own: a broker answers each connection's
// requests in turn, so a waiting fetch would delay an append or a commit.
func (c Config) connect(adjust func(*sarama.Config)) (sarama.Client, error) {
	driver := sarama.NewConfig()
	driver.ClientID = "byline"
	driver.Version = sarama.V4_0_0_0
	driver.Metadata.AllowAutoTopicCreation = false
	driver.Admin.Timeout = networkTimeout
	driver.Net.DialTimeout, driver.Net.ReadTimeout, driver.Net.WriteTimeout = networkTimeout, networkTimeout, networkTimeout
	driver.Net.TLS.Enable, driver.Net.TLS.Config = c.TLS != nil, c.TLS
	driver.Net.Proxy.Enable, driver.Net.Proxy.Dialer = c.Dialer != nil, c.Dialer

	sasl := &driver.Net.SASL
	sasl.Enable, sasl.User, sasl.Password = c.Username != "" || c.Mechanism != "", c.Username, c.Password
	switch sasl.Mechanism = sarama.SASLMechanism(strings.ToUpper(cmp.Or(c.Mechanism, sarama.SASLTypePlaintext))); sasl.Mechanism {
	case sarama.SASLTypePlaintext:
	case sarama.SASLTypeSCRAMSHA256:
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: scram.SHA256} }
	case sarama.SASLTypeSCRAMSHA512:
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: scram.SHA512} }
	default:
		return nil, model.Errorf(model.Invalid, "the Kafka SASL mechanism %q is not PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", c.Mechanism)
	}
	adjust(driver)
	if err := driver.Validate(); err != nil {
		return nil, model.Errorf(model.Invalid, "%w", err)
	}
	return sarama.NewClient(c.Brokers, driver)
}

type scramClient struct {
	*scram.ClientConversation
	hash scram.HashGeneratorFcn
}

// Begin leaves the name and password as they are, as Kafka does.
func (c *scramClient) Begin(username, password, authorizationID string) error {
	client, err := c.hash.NewClientUnprepped(username, password, authorizationID)
	if err == nil {
		c.ClientConversation = client.NewConversation()
	}
	return err
}
