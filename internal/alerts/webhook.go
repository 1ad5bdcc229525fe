package alerts

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"byline/internal/model"
)

const (
	// A dead webhook must not make the state grow for ever.
	maxWaiting = 100
	// Waits double from the first, which outlasts a request, so that no other worker sends the same meanwhile.
	firstRetry  = 30 * time.Second
	longestWait = time.Hour
	giveUpAfter = 24 * time.Hour
	// Slack takes a short burst, and the rest wait for the next evaluation.
	lettersPerTurn = 10
	webhooksAtOnce = 16
)

// Message is a webhook's body. Slack shows Text, and ignores the rest.
type Message struct {
	Text  string    `json:"text"`
	ID    string    `json:"id"`
	Type  string    `json:"type"` // spike, match or test
	Time  time.Time `json:"ts"`
	Alert string    `json:"alert"`
	Site  string    `json:"site"`

	Thing model.Thing  `json:"thing,omitempty"`
	Key   string       `json:"key,omitempty"`
	Metas *model.Metas `json:"metas,omitempty"`

	PageViews int64   `json:"page_views,omitempty"`
	Normal    float64 `json:"normal,omitempty"`
	Minutes   int     `json:"minutes,omitempty"`
}

// escape keeps a headline from mentioning a whole channel, or making a link.
var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

func link(page string, metas *model.Metas) string {
	label := page
	if metas != nil {
		label = cmp.Or(metas.Title, page)
	}
	return "<" + escape(strings.NewReplacer("|", "%7C", " ", "%20").Replace(page)) + "|" + escape(label) + ">"
}

// letter is a message that is not delivered yet.
type letter struct {
	Message  Message   `json:"message"`
	Attempts int       `json:"attempts"`
	Due      time.Time `json:"due"`
}

func (st *state) post(message Message, now time.Time) {
	message.ID, message.Time = "msg_"+model.NewID(), now.UTC()
	st.Outbox = append(st.Outbox, letter{Message: message, Due: now})
	if len(st.Outbox) > maxWaiting {
		st.Outbox, st.Status.LastError = st.Outbox[1:], "too many messages were waiting, and the oldest were dropped"
	}
}

func (s *Service) deliverAll(ctx context.Context, alerts []Alert) error {
	var group errgroup.Group
	group.SetLimit(webhooksAtOnce)
	for _, alert := range alerts {
		group.Go(func() error { return s.deliver(ctx, alert) })
	}
	return group.Wait()
}

// deliver sends an alert's messages in order, until one fails.
func (s *Service) deliver(ctx context.Context, alert Alert) error {
	for range lettersPerTurn {
		message, err := s.claim(ctx, alert)
		if err != nil || message.ID == "" {
			return err
		}
		// A server that stops finishes this, or it would send the message again when it starts.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), firstRetry)
		failure := s.send(ctx, alert, message)
		err = s.change(ctx, alert, func(st *state) {
			if failure != nil {
				st.Status.LastError = failure.Error()
				return
			}
			st.Status = Status{LastSent: s.Clock().UTC()}
			st.Outbox = slices.DeleteFunc(st.Outbox, func(l letter) bool { return l.Message.ID == message.ID })
		})
		cancel()
		if failure != nil {
			s.Logger.Warn("an alert was not delivered", "alert", alert.ID, "error", failure)
		}
		if failure != nil || err != nil {
			return err
		}
	}
	return nil
}

// claim returns the next message if it is due, after putting off its next attempt.
func (s *Service) claim(ctx context.Context, alert Alert) (message Message, err error) {
	now := s.Clock()
	err = s.change(ctx, alert, func(st *state) {
		message = Message{}
		st.Outbox = slices.DeleteFunc(st.Outbox, func(l letter) bool { return now.Sub(l.Message.Time) > giveUpAfter })
		if len(st.Outbox) > 0 && !now.Before(st.Outbox[0].Due) {
			next := &st.Outbox[0]
			message, next.Due = next.Message, now.Add(min(firstRetry<<min(next.Attempts, 10), longestWait))
			next.Attempts++
		}
	})
	return message, err
}

// Test sends a message at once, and says why it was not delivered.
func (s *Service) Test(ctx context.Context, site model.Site, alert Alert) error {
	err := s.send(ctx, alert, Message{
		Text: "This is a test of an alert for " + site.Domain + ".",
		ID:   "msg_" + model.NewID(), Type: "test", Time: s.Clock().UTC(), Alert: alert.ID, Site: site.Domain,
	})
	if err != nil {
		return invalid("the test was not delivered: %w", err)
	}
	return nil
}

// send signs as Standard Webhooks does, so that its libraries can verify.
func (s *Service) send(ctx context.Context, alert Alert, message Message) error {
	body, bodyErr := json.Marshal(message)
	key, keyErr := base64.StdEncoding.DecodeString(strings.TrimPrefix(alert.Secret, secretPrefix))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, alert.Webhook, bytes.NewReader(body))
	if err = errors.Join(bodyErr, keyErr, err); err != nil {
		return err
	}
	stamp := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, key)
	mac.Write(slices.Concat([]byte(message.ID+"."+stamp+"."), body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Byline")
	request.Header.Set("Webhook-Id", message.ID)
	request.Header.Set("Webhook-Timestamp", stamp)
	request.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))

	response, err := s.Client.Do(request)
	if withURL, failed := errors.AsType[*url.Error](err); failed {
		return withURL.Err // a webhook's URL is a secret
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %d", response.StatusCode)
	}
	return nil
}
