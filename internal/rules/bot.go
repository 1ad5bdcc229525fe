package rules

import (
	"regexp"
	"strings"
)

var (
	// confessions are what no reader's browser or app says of itself.
	confessions = newFragments(`crawl spider slurp scrape scrapy harvest sucker archiver indexer fetcher headless synthetic
		preview prerender screenshot externalhit externalagent subscriber http: https: www. mailto (at) [at] -user/ -agent/`)

	// jobs name what programs do. They count only off phones, whose models and apps may be called anything.
	jobs = newFragments(`monitor uptime check probe scan audit analy inspect validat verif survey research index
		fetch extract pars download collect archiv mirror proxy transcod translat render snapshot thumb favicon capture
		feed rss sitemap seo _link_ backlink webhook cron daemon service agent optimiz classif discover insight
		google_ security diagnos observ speed metric rank finder search_ engine_ -http http- http_ httpclient httpurl libcurl curl/
		python java/ perl ruby php/ node/ node. golang powershell -ai/`)

	// tools drive real browsers or copy their agents, and add only their own name.
	tools = newFragments(`lighthouse pagespeed ptst/ phantomjs slimerjs casperjs puppeteer playwright selenium webdriver
		cypress/ jsdom htmlunit wkhtmlto _splash_ httrack nikto sqlmap nmap nessus openvas acunetix zgrab burp
		pingdom statuscake site24x7 catchpoint datadog newrelic dynatrace gomez dejaclick dmbrowser keynote thousandeyes
		dareboost appinsights rigor) _rigor ghost_inspector hotjar siteimprove silktide hardenize datanyze marketgoo foregenix
		netcraft wappalyzer builtwith outbrain taboola embedly iframely readability sparkler cookiehub onetrust
		-google google- googleother googleimage googleweblight cloudflare appengine wechatdevtools qcloudcdn cursor/
		whatsapp/ readkit newsblur reeder/ netnewswire newsify feeddler inoreader liferea akregator vienna/ clamav`)

	// platforms are the systems, devices and engines that a reader's browser or app names.
	platforms = newFragments(`windows win7 win9 win10 winnt win32 macintosh mac_ macos darwin linux x11 bsd sunos cygwin cros_ android
		iphone ipad ipod _ios (ios -ios /ios mozac webkit gecko presto trident msie opera konqueror midp symbian blackberry nokia
		browser_ browser/ _browser netfront palm brew docomo kddi roku playstation xbox nintendo tizen webos smart-tv smarttv
		hbbtv fban/ appletv amiga morphos beos haiku syllable inferno os/2 risc_os office outlook googleapp/ player lynx/ w3m/ dillo/ netsurf/`)

	handhelds = newFragments(`android iphone ipad midp maui mozac cfnetwork _ios/ fban/`)

	// endsInBot leaves out the middle of a word, as in "bottle".
	endsInBot = regexp.MustCompile(`bots?(?:[^a-z]|$)`)
	// homeEndings leave out .de and .io, which browsers that are branded by a portal carry too.
	homeEndings = words(`com net org info ai co me eu fr ru`)
)

// IsBot reports whether a user agent is a program's rather than a reader's. An empty one says nothing.
func IsBot(userAgent string) bool {
	agent := strings.ToLower(strings.TrimSpace(userAgent))
	if agent == "" {
		return false
	}
	switch {
	case confessions.in(agent) || tools.in(agent):
		return true
	case strings.Contains(agent, "bot") && endsInBot.MatchString(withoutModel(agent)):
		return true
	case !platforms.in(agent) || posesAsCompatible(agent):
		return true
	case strings.Contains(agent, ", mozilla/") && !strings.HasPrefix(agent, "mozilla/"):
		return true // a relay's own header, joined to the one that it forwards
	case handhelds.in(agent):
		return false
	}
	return jobs.in(agent) || hasContact(agent)
}

// posesAsCompatible finds "(compatible; Name/1.0)". Browsers that use the word follow it with MSIE or a platform.
func posesAsCompatible(agent string) bool {
	_, comment, found := strings.Cut(agent, "compatible;")
	comment, _, _ = strings.Cut(comment, ")")
	return found && !platforms.in(comment)
}

// hasContact finds an e-mail address or a domain, which operators leave so that they can be reached.
func hasContact(agent string) bool {
	for word := range strings.FieldsFuncSeq(agent, func(r rune) bool { return r == ' ' || r == '/' || r == ';' || r == ')' || r == ',' }) {
		dot := strings.LastIndexByte(word, '.')
		if dot < 2 || dot+1 == len(word) || !isLetter(word[dot+1]) || !isLetter(word[dot-1]) && !isLetter(word[dot-2]) {
			continue
		}
		if homeEndings[word[dot+1:]] || strings.Contains(word, "@") {
			return true
		}
	}
	return false
}

// withoutModel drops the name of an Android device, which may be a Cubot.
func withoutModel(agent string) string {
	before, rest, _ := strings.Cut(agent, "android ")
	model, after, _ := strings.Cut(rest, ")")
	if strings.Contains(model, "compatible") {
		return agent
	}
	return before + " " + after
}
