package format

import (
	"strings"
	"time"
)

// logLine is a line of the common, combined or virtual-host format.
type logLine struct {
	request
	time string
}

func (r *reader) readLog() error {
	var previous logLine
	var at time.Time
	return r.eachLine(func(text []byte) error {
		line, err := parseLogLine(string(text))
		if err != nil {
			return err
		}
		// The server may be writing this line. Counted now without its agent, it would count again with it.
		if previous.logsAgent && !line.logsAgent && len(r.in.unread) == 0 {
			return invalid("the last line is cut short")
		}
		if line.fill(&r.record, r.domain); r.record.Skip != "" {
			return nil
		}
		if line.time != previous.time {
			parsed, err := r.logTime(line.time)
			if err != nil {
				return err
			}
			at = parsed
		}
		previous, r.record.Submission.Time = line, at
		return nil
	})
}

func (r *reader) logTime(text string) (time.Time, error) {
	if t, err := time.Parse("02/Jan/2006:15:04:05 -0700", text); err == nil {
		return t.UTC(), nil
	}
	return r.calendar.parse(text)
}

var errNotLogLine = invalid(`not an access log line: expected client - - [time] "request" status size`)

func parseLogLine(text string) (line logLine, err error) {
	who, rest, _ := strings.Cut(text, " [")
	line.time, rest, _ = strings.Cut(rest, "] ")
	asked, rest, ok := cutQuoted(rest)
	status, rest := cutWord(rest)
	size, rest := cutWord(rest)
	if !ok || line.time == "" || size == "" || len(status) != 3 || !isDigits(status) {
		return line, errNotLogLine
	}
	line.status = number(status)
	line.method, asked = cutWord(asked)
	line.target = asked
	if i := strings.LastIndex(asked, " HTTP/"); i >= 0 {
		line.target = asked[:i]
	}
	if err := line.readClient(who); err != nil || !strings.HasPrefix(rest, `"`) {
		return line, err
	}
	line.referrer, rest, _ = cutQuoted(rest)
	if line.agent, rest, line.logsAgent = cutQuoted(rest); !line.logsAgent {
		return line, invalid("the line is cut short: its referrer or user agent has no closing quote")
	}
	line.forwarded, _, _ = cutQuoted(rest) // nginx's default format ends with it
	return line, nil
}

// readClient reads "[host] client ident user" from the right, because syslog and containers put their own
// words in front. The user may hold spaces, and a proxy may log a list of clients.
func (l *logLine) readClient(who string) error {
	who = strings.TrimPrefix(who, "\uFEFF")
	if ident := strings.LastIndex(who, " - "); ident >= 0 {
		who = who[:ident]
	} else {
		who, _ = cutLastWord(who)
		who, _ = cutLastWord(who)
	}
	who, l.client = cutLastWord(who)
	for strings.HasSuffix(who, ",") {
		who, l.client = cutLastWord(who[:len(who)-1])
	}
	if _, host := cutLastWord(who); !strings.HasSuffix(host, ":") {
		l.host = host
	}
	if l.client == "" || l.client[0] < ' ' {
		return errNotLogLine
	}
	return nil
}

func cutLastWord(s string) (rest, word string) {
	space := strings.LastIndexByte(s, ' ')
	return strings.TrimRight(s[:max(space, 0)], " "), s[space+1:]
}

func cutWord(s string) (word, rest string) {
	word, rest, _ = strings.Cut(strings.TrimLeft(s, " "), " ")
	return word, strings.TrimLeft(rest, " ")
}

// cutQuoted reads a quoted field, undoing Apache's and nginx's escapes. "-" is empty.
func cutQuoted(s string) (field, rest string, ok bool) {
	if s, ok = strings.CutPrefix(strings.TrimLeft(s, " "), `"`); !ok {
		return "", "", false
	}
	if field, rest, ok = strings.Cut(s, `"`); field == "-" {
		return "", rest, ok
	}
	if !strings.Contains(field, `\`) {
		return field, rest, ok
	}
	var plain []byte
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '"' {
			return string(plain), s[i+1:], true
		}
		if escaped, ok := byteEscape(s[i:]); ok {
			c, i = escaped, i+3
		} else if c == '\\' && i+1 < len(s) && (s[i+1] == '"' || s[i+1] == '\\') {
			c, i = s[i+1], i+1
		}
		plain = append(plain, c)
	}
	return "", "", false
}
