package workload

import (
	"fmt"
	"strings"
)

var segments = []string{"subscriber", "registered", "registered", ""}

// The commonest come first, in these lists.
var (
	userAgents = []string{
		"Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.5 Mobile/15E148 Safari/604.1",
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
		"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36",
		"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.5 Safari/605.1.15",
		"Mozilla/5.0 (iPad; CPU OS 17_7 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.7 Mobile/15E148 Safari/604.1",
		"Mozilla/5.0 (Linux; Android 14; SM-S921B) AppleWebKit/537.36 (KHTML, like Gecko) SamsungBrowser/28.0 Chrome/130.0.0.0 Mobile Safari/537.36",
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:142.0) Gecko/20100101 Firefox/142.0",
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36 Edg/140.0.0.0",
		"Mozilla/5.0 (X11; Linux x86_64; rv:142.0) Gecko/20100101 Firefox/142.0",
		"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/139.0.0.0 Safari/537.36",
	}

	countries = strings.Fields(`
		US GB CA DE AU IN FR NL IE BR MX ES IT SE JP NZ ZA SG PH NG CH NO DK PL BE AT FI PT KR AR TR IL AE ID MY
		TH VN KE GH EG CL CO PE CZ HU RO GR UA PK BD LK NP TW HK SA QA MA TN UG TZ EC UY CR PA DO JM TT IS EE LV
		LT SK SI HR RS BG CY MT LU GE AM KZ UZ MN KH JO LB KW OM BH SN CI CM ET RW ZM ZW BW NA MU`)

	referrers = withBlogs(500, strings.Fields(`
		https://www.google.com/ https://www.facebook.com/ https://news.google.com/ https://t.co/
		https://www.bing.com/ https://www.reddit.com/ https://duckduckgo.com/ https://chatgpt.com/
		https://www.linkedin.com/ https://mail.google.com/ https://bsky.app/ https://flipboard.com/
		https://news.ycombinator.com/ https://www.perplexity.ai/ https://l.instagram.com/ https://search.yahoo.com/
		https://en.wikipedia.org/ https://www.ecosia.org/ https://feedly.com/ https://www.youtube.com/`))

	campaigns = []string{
		"?utm_source=newsletter&utm_medium=email&utm_campaign=morning-briefing",
		"?utm_source=newsletter&utm_medium=email&utm_campaign=weekend-reads",
		"?utm_source=facebook&utm_medium=social&utm_campaign=subscription-offer",
		"?utm_source=newsletter&utm_medium=email&utm_campaign=breaking-news",
		"?utm_source=linkedin&utm_medium=social&utm_campaign=business-weekly",
		"?utm_source=podcast&utm_campaign=show-notes",
	}
)

func withBlogs(total int, known []string) []string {
	for len(known) < total {
		known = append(known, fmt.Sprintf("https://blog%d.example/links", len(known)))
	}
	return known
}

// origin returns where a visit came from: a referrer, a campaign's query string, or neither.
func origin(d *dice) (referrer, campaign string) {
	switch u := d.float(); {
	case u < 0.22:
		return "", ""
	case u < 0.30:
		return "", favour(d, campaigns)
	}
	return referrers[d.zipf(len(referrers), 1.4, 0.7)], ""
}
