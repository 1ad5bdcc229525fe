package query

import (
	"context"
	"maps"
	"sync"
	"time"
)

// A newsroom's screens all ask the same. They share an answer that was begun this recently, and whose
// complete_through says how fresh it is.
const sharedFor = time.Second

type shared struct {
	lock    sync.Mutex
	answers map[string]*sharedAnswer
	swept   time.Time
}

type sharedAnswer struct {
	began, asked time.Time // by the real clock, and by the service's
	done         chan struct{}
	report       any
	err          error
}

func (a *sharedAnswer) current(now time.Time) bool {
	return time.Since(a.began) < sharedFor && now.Sub(a.asked).Abs() < sharedFor
}

// get returns a current answer, or computes one. A failure is never shared, as it may be the other caller's own.
func (s *shared) get(ctx context.Context, identity string, now time.Time, compute func() (any, error)) (any, error) {
	for {
		answer, mine := s.find(identity, now)
		if mine {
			defer close(answer.done)
			answer.report, answer.err = compute()
			return answer.report, answer.err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-answer.done:
			if answer.err == nil {
				return answer.report, nil
			}
		}
	}
}

func (s *shared) find(identity string, now time.Time) (answer *sharedAnswer, mine bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.answers == nil {
		s.answers = map[string]*sharedAnswer{}
	}
	if time.Since(s.swept) > sharedFor {
		s.swept = time.Now()
		maps.DeleteFunc(s.answers, func(_ string, answer *sharedAnswer) bool { return !answer.current(now) })
	}
	if answer = s.answers[identity]; answer != nil && answer.current(now) && !answer.failed() {
		return answer, false
	}
	answer = &sharedAnswer{began: time.Now(), asked: now, done: make(chan struct{}), err: errStopped}
	s.answers[identity] = answer
	return answer, true
}

func (a *sharedAnswer) failed() bool {
	select {
	case <-a.done:
		return a.err != nil
	default:
		return false
	}
}
