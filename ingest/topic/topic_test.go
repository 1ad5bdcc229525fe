package topic_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"byline/api"
	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/catalog"
	"byline/internal/cli"
	"byline/internal/eventlog/kafkalog"
	"byline/internal/model"
	"byline/internal/query"
	"byline/internal/testenv"
)

// publisher is a customer with a producer of its own.
type publisher struct {
	*apptest.Server
	t        *testing.T
	kafka    sarama.Client
	producer sarama.SyncProducer
}

func (p *publisher) produce(key string, values ...string) {
	p.t.Helper()
	for _, value := range values {
		_, _, err := p.producer.SendMessage(&sarama.ProducerMessage{
			Topic: p.KafkaPrefix + "-events-v1", Value: sarama.StringEncoder(value),
			Headers: []sarama.RecordHeader{{Key: []byte(kafkalog.SecretHeader), Value: []byte(key)}},
		})
		p.Must(err)
	}
}

func (p *publisher) wantViews(site model.Site, want map[string]int64) {
	p.t.Helper()
	p.Sync(site)
	var ranking query.Ranking
	p.Call(http.MethodGet, "/api/v1/sites/"+site.Domain+"/top/page?from=1h", nil, &ranking)
	got := map[string]int64{}
	for _, row := range ranking.Rows {
		got[row.Key[strings.LastIndex(row.Key, "/"):]] = row.PageViews
	}
	if !maps.Equal(got, want) {
		p.t.Fatalf("%s has the views %v, want %v", site.Domain, got, want)
	}
}

func (p *publisher) letters(args ...string) string {
	p.t.Helper()
	var out bytes.Buffer
	args = append(append([]string{"dead-letters"}, args...), "--url", p.URL, "--token", p.AdminToken)
	if cli.Run(p.t.Context(), args, &cli.Console{Out: &out, Err: &out}) != 0 {
		p.t.Fatalf("%v: %s", args[:2], &out)
	}
	return out.String()
}

// wantLetters pages through the dead letters, which must be as many as the reasons and contain them in order.
func (p *publisher) wantLetters(reasons ...string) {
	p.t.Helper()
	var got []api.DeadLetter
	for page := (api.DeadLetters{Next: "0"}); page.Next != ""; got = append(got, page.Rows...) {
		text := p.letters("list", "--json", "--limit", "2", "--cursor", page.Next)
		page = api.DeadLetters{}
		p.Must(json.Unmarshal([]byte(text), &page))
	}
	for i := range max(len(got), len(reasons)) {
		if len(got) != len(reasons) || !strings.Contains(got[i].Reason, reasons[i]) {
			p.t.Fatalf("the dead letters are %+v, want %q", got, reasons)
		}
	}
	status, err := p.Status(p.t.Context())
	if warned := strings.Contains(strings.Join(status.Warnings, " "), "dead-letters"); err != nil || warned != (len(got) > 0) {
		p.t.Errorf("with %d letters, the status warns %q, %v", len(got), status.Warnings, err)
	}
}

// rewind restarts the node with every group at the start of every topic.
func (p *publisher) rewind(options ...apptest.Option) {
	p.t.Helper()
	p.Stop()
	admin, rewound := testenv.KafkaAdmin(p.t), 0
	groups, err := admin.ListConsumerGroups()
	p.Must(err)
	for group := range groups {
		if strings.HasPrefix(group, p.KafkaPrefix) {
			p.Must(admin.DeleteConsumerGroup(group))
			rewound++
		}
	}
	if rewound < 2 {
		p.t.Fatalf("only %d groups were found", rewound)
	}
	p.Restart(options...)
}

func TestThePublicTopic(t *testing.T) {
	s := apptest.Start(t, apptest.Cluster, apptest.With(func(c *app.Config) { c.KafkaPartitions, c.KafkaCleanedTopic = 1, c.KafkaPrefix+"-cleaned" }))
	driver := sarama.NewConfig()
	driver.Producer.Return.Successes, driver.Producer.RequiredAcks = true, sarama.WaitForAll
	p := &publisher{Server: s, t: t}
	var err error
	p.kafka, err = sarama.NewClient(s.Kafka, driver)
	s.Must(err)
	defer p.kafka.Close()
	p.producer, err = sarama.NewSyncProducerFromClient(p.kafka)
	s.Must(err)
	defer p.producer.Close()

	news := s.AddSite(catalog.NewSite{Domain: "news.example", Timezone: "Asia/Kolkata"})
	local := time.Now().In(time.FixedZone("", 330*60)).Format("2006-01-02 15:04:05")
	p.produce("",
		`{"url": "https://news.example/first", "visitor": "plain-id", "ip": "203.0.113.7"}`,
		`{"url": "https://www.news.example/twice"}`, `{"url": "https://www.news.example/twice"}`,
		`{"url": "https://m.news.example/retried", "id": "1"}`, `{"url": "https://m.news.example/retried", "id": "1"}`,
		fmt.Sprintf(`{"url": "https://partner.example/local", "site": "news.example", "ts": %q}`, local),
		`{"url": "https://news.example/bot", "user_agent": "Googlebot/2.1"}`,
		`{"url": "https://late.example/waited"}`,
		`not JSON`, ``, `[{"url": "https://news.example/a"}, {"url": "https://news.example/b"}]`,
		`{"url": "https://news.example/a", "engaged_secs": -1}`,
	)
	views := map[string]int64{"/first": 1, "/twice": 2, "/retried": 1, "/local": 1}
	unreadable := []string{"not valid JSON", "one event", "one event", "engaged_secs"}
	p.wantViews(news, views)
	p.wantLetters(append([]string{`no site for "late.example"`}, unreadable...)...)
	if table := p.letters("list"); !strings.Contains(table, "0/8") || !strings.Contains(table, "not JSON") {
		t.Errorf("the listing is\n%s", table)
	}

	consumer, err := sarama.NewConsumerFromClient(p.kafka)
	s.Must(err)
	cleaned, err := consumer.ConsumePartition(s.KafkaCleanedTopic, 0, sarama.OffsetOldest)
	s.Must(err)
	defer cleaned.Close()
	end, err := p.kafka.GetOffset(s.KafkaCleanedTopic, 0, sarama.OffsetNewest)
	s.Must(err)
	events := map[string]bool{}
	for range end {
		message := <-cleaned.Messages()
		if events[string(message.Value)] = true; string(message.Key) != news.Domain || bytes.Contains(message.Value, []byte("plain-id")) || bytes.Contains(message.Value, []byte("203.0")) {
			t.Errorf("a cleaned event of %s is %s", message.Key, message.Value)
		}
	}
	if len(events) != 5 {
		t.Errorf("the cleaned events are %v", events)
	}

	p.rewind() // every message is read again, and so each dead letter is written twice
	p.wantViews(news, views)
	late := s.AddSite(catalog.NewSite{Domain: "late.example", Customer: "other"})
	if said := p.letters("replay"); !strings.Contains(said, "10") {
		t.Errorf("the replay said %q", said)
	}
	p.wantViews(late, map[string]int64{"/waited": 1})
	p.wantLetters(append(unreadable, unreadable...)...)
	p.letters("discard")
	p.wantLetters()

	s.Restart(apptest.With(func(c *app.Config) { c.KafkaRequireKeys = true }))
	key := func(scope catalog.Scope, site model.Site) string {
		_, secret, err := s.Catalog.AddKey(t.Context(), scope, site.CustomerID, "")
		s.Must(err)
		return secret
	}
	for _, secret := range []string{"", key(catalog.Read, news), key(catalog.Write, late), key(catalog.Write, news)} {
		p.produce(secret, `{"url": "https://news.example/keyed"}`)
	}
	views["/keyed"] = 1
	p.wantViews(news, views)
	p.wantLetters("no write key", "no write key", "no write key")
}
