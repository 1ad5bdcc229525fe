package rules

import "strings"

// Device returns the device key for a user agent.
func Device(userAgent string) string {
	agent := strings.ToLower(userAgent)
	switch {
	case containsAny(agent, "smart-tv", "smarttv", "playstation", "xbox", "nintendo"):
		return "other"
	case containsAny(agent, "ipad", "tablet;", "kindle", "silk/"):
		return "tablet"
	case containsAny(agent, "mobi", "iphone", "ipod"):
		return "mobile"
	case containsAny(agent, "android"):
		return "tablet"
	case containsAny(agent, "windows", "macintosh", "x11", "cros "):
		return "desktop"
	}
	return "other"
}

// IsBot reports whether a user agent is a program's rather than a reader's.
func IsBot(userAgent string) bool {
	return containsAny(strings.ToLower(userAgent), "bot", "crawl", "spider", "lighthouse", "headless", "http:", "curl/")
}

func containsAny(s string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}
