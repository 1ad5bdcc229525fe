package rules

import (
	"cmp"
	"strings"

	"byline/internal/model"
)

// The channels that rules name. The others come from sources.txt.
const (
	channelEmail    = "email"
	channelInternal = "internal"
	channelDirect   = "direct"
	channelOther    = "other"
)

// Origin returns a view's referrer and channel keys. The referrer names the source; the link's tags
// speak where it is missing, and give the channel where the source is unknown.
func (s Site) Origin(referrer string, link Link) (name, channel string) {
	if referrer == "" && link.Source == "" && link.Medium == "" && link.Campaign == "" {
		return "", channelDirect
	}
	from := s.referred(referrer, link.Host)
	if from.name == "" {
		from = s.named(link.Source)
		if from.channel == channelInternal {
			from.channel = channelOther // a tag is no proof that the reader was on the site
		}
		if mediumChannel(link.Medium) == channelEmail {
			from.channel = channelEmail // a network's own newsletter, say
		}
	}
	if from.channel == "" || from.channel == channelOther {
		from.channel = cmp.Or(mediumChannel(link.Medium), from.channel)
	}
	if from.channel == "" && (link.Campaign != "" || link.Medium != "") {
		from.channel = channelOther
	}
	return from.name, cmp.Or(from.channel, channelDirect)
}

// referred classifies a referrer. The zero source means that there was none.
func (s Site) referred(referrer, pageHost string) source {
	parts := splitURL(referrer)
	host, ok := canonicalHost(parts.authority)
	switch {
	case parts.scheme == "" && parts.authority == "" && parts.path != "":
		return source{pageHost, channelInternal}
	case !ok || parts.scheme == "" && !strings.Contains(host, "."):
		// A bare word is "-", "null", "(direct)" or the like, unless it is a source's name.
		return sources.tags[lowerText(referrer)]
	case !parts.web():
		return s.app(host)
	case host == pageHost:
		return source{s.hosted(host, "").name, channelInternal}
	}
	return s.hosted(host, parts.path)
}

// app classifies android-app://package and its like.
func (s Site) app(id string) source {
	if known, ok := sources.apps[id]; ok {
		return known
	}
	return s.named(id)
}

func (s Site) hosted(host, path string) source {
	if model.WithinDomains(host, s.Domains) {
		return source{host, channelInternal}
	}
	if known, ok := sources.byHost(host, path); ok {
		return known
	}
	// A filter could not tell this host's row from that of the source which it spells.
	if known := cmp.Or(sources.tags[host], sources.apps[host]); known.name != "" {
		return known
	}
	if label, rest, _ := strings.Cut(host, "."); webmailLabels[label] && strings.Contains(rest, ".") {
		return source{host, channelEmail}
	}
	return source{host, channelOther}
}

// named classifies a source as a tag or a filter spells it: by name, host, URL or app.
func (s Site) named(text string) source {
	text = lowerText(text)
	if text == "" {
		return source{}
	}
	parts := splitURL(text)
	host, ok := canonicalHost(parts.authority)
	if ok && model.WithinDomains(host, s.Domains) {
		return source{host, channelInternal}
	}
	if known, ok := sources.tags[text]; ok {
		return known
	}
	if ok && (parts.scheme != "" || strings.Contains(host, ".") && !strings.Contains(text, "@")) {
		return s.hosted(host, parts.path)
	}
	return source{text, cmp.Or(mediumChannel(text), channelOther)}
}

// webmailLabels begin the hosts on which organisations serve their own mail.
var webmailLabels = words(`mail webmail email owa roundcube zimbra correo posta poczta courriel messagerie`)

// mediumChannel finds a channel among the words of a tag such as "daily_newsletter" or "paid-social".
func mediumChannel(medium string) string {
	for word := range strings.FieldsFuncSeq(medium, func(r rune) bool { return r < 'a' || r > 'z' }) {
		switch word {
		case "email", "emails", "mail", "mailing", "newsletter", "newsletters", "enews", "edm":
			return channelEmail
		case "social", "socialmedia", "paidsocial":
			return "social"
		case "rss", "feed":
			return "aggregator"
		}
	}
	return ""
}
