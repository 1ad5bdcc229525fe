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
	var combined bool // the lines so far
	return r.eachLine(func(text []byte) error {
		line, err := parseLogLine(string(text))
		if err != nil {
			return err
		}
		// The server may be writing this line. Counted now without its agent, it would count again with it.
		if combined && !line.logsAgent && len(r.in.unread) == 0 {
			return invalid("the last line is cut short")
		}
		combined = line.logsAgent
		if line.fill(&r.record, r.domain); r.record.Skip != "" {
			return nil
		}
		if t, ok := parseLogTime(line.time); ok {
			r.record.Submission.Time = t
			return nil
		}
		r.record.Submission.Time, r.record.Local, err = r.calendar.parse(line.time)
		return err
	})
}

// parseLogTime reads 02/Jan/2006:15:04:05 -0700 by respelling it as RFC 3339, for which package time has a fast path.
func parseLogTime(s string) (t time.Time, ok bool) {
	if len(s) != len("02/Jan/2006:15:04:05 -0700") {
		return t, false
	}
	at := strings.Index("JanFebMarAprMayJunJulAugSepOctNovDec", s[3:6])
	month := byte(at/3 + 1)
	iso := [...]byte{
		s[7], s[8], s[9], s[10], '-', '0' + month/10, '0' + month%10, '-', s[0], s[1], 'T',
		s[12], s[13], s[14], s[15], s[16], s[17], s[18], s[19], s[21], s[22], s[23], ':', s[24], s[25],
	}
	ok = at%3 == 0 && t.UnmarshalText(iso[:]) == nil && t.Year() > 1 && t.Year() < 9999
	return t.UTC(), ok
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
	line.target, _, _ = strings.CutLast(asked, " HTTP/")
	if err := line.readClient(who); err != nil || !strings.HasPrefix(rest, `"`) {
		return line, err
	}
	line.referrer, rest, _ = cutQuoted(rest)
	if line.agent, rest, line.logsAgent = cutQuoted(rest); !line.logsAgent {
		return line, invalid("the line is cut short: its referrer or user agent has no closing quote")
	}
	// nginx's default format ends with the forwarded address.
	if line.forwarded, _, ok = cutQuoted(rest); !ok && strings.HasPrefix(strings.TrimSpace(rest), `"`) {
		return line, invalid("the line is cut short: its last field has no closing quote")
	}
	return line, nil
}

// readClient reads "[host] client ident user" from the right, because syslog and containers put their own
// words in front. The user may hold spaces, and a proxy may log a list of clients.
func (l *logLine) readClient(who string) error {
	who = strings.TrimPrefix(who, "\uFEFF")
	who, _, hasIdent := strings.CutLast(who, " - ")
	if !hasIdent {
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
