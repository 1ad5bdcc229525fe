package rules

import "strings"

// The reasons that NotAPage gives.
const (
	Asset      = "asset"
	Feed       = "feed"
	NotContent = "not a page"
)

var (
	// assetEndings lists what is not a page, because a slug may end in anything: /people/j.doe, /releases/v1.2.
	assetEndings = words(`
		css js mjs cjs map wasm json jsonp webmanifest appcache xsl xslt dtd txt csv tsv log md conf cfg ini yml yaml toml
		png jpg jpeg jpe jfif gif webp avif heic jxl svg svgz ico cur bmp tif tiff psd eps
		woff woff2 ttf otf eot swf htc mp3 mp4 m4a m4v m4s mov avi mkv wmv flv webm ogg ogv oga opus wav flac aac mpg mpeg
		m3u m3u8 mpd ts vtt srt pdf ps doc docx xls xlsx ppt pptx odt ods odp rtf epub mobi ics vcf
		zip gz tgz bz2 tbz xz zst 7z rar tar jar war exe msi dmg pkg deb rpm apk ipa iso img bin dll gem whl xpi crx torrent
		sig asc pem sha1 sha256 md5 patch diff sh py rb c h cc cpp java go lua vim sql bak env`)
	feedWords = words(`rss rss1 rss2 rss10 rss20 atom atom10 rdf xml opml feed feeds`)
	// serviceRoots are first path segments that serve programs or staff.
	serviceRoots = words(`
		.well-known .git api graphql _next _nuxt cdn-cgi server-status nginx_status healthz readyz livez healthcheck`)
	// serviceSegments do so at any depth, as WordPress may be in a folder.
	serviceSegments = words(`wp-json wp-admin wp-content wp-includes wp-login.php wp-cron.php xmlrpc.php`)
	// serviceParameters mark what a page's scripts fetch: Next.js's links ahead of a click, and WordPress's API.
	serviceParameters = words(`_rsc rest_route`)
	formatNames       = words(`feed format flav flavor flavour output alt type`)
)

// NotAPage says why a logged request's path and query are no page that someone read: Asset, Feed or NotContent.
// It returns "" for a page. The response's content type, if the log has it, outweighs the file's ending.
func NotAPage(target, contentType string) string {
	path, query, _ := strings.Cut(strings.ToLower(target), "?")
	path, _, _ = strings.Cut(path, ";")
	_, ending, _ := strings.CutLast(path, ".")
	isHTML := strings.Contains(contentType, "html")
	if contentType == "" && isTopicPath(path) {
		ending = "" // /tag/node.js
	}
	switch {
	case assetEndings[ending] && !isHTML:
		return Asset
	case isService(path, query):
		return NotContent
	case isHTML:
		return ""
	case feedWords[ending] || isFeedPath(path) || asksForFeed(query):
		return Feed
	case contentType != "":
		return Asset
	}
	return ""
}

func isService(path, query string) bool {
	root, rest, _ := strings.Cut(strings.TrimLeft(path, "/"), "/")
	found := serviceRoots[root] || (root == "ghost" || root == "members") && strings.HasPrefix(rest, "api/")
	for segment := range strings.SplitSeq(path, "/") {
		found = found || serviceSegments[segment] && !isTopicPath(path)
	}
	for pair := range strings.SplitSeq(query, "&") {
		name, _, _ := strings.Cut(pair, "=")
		found = found || serviceParameters[name]
	}
	return found
}

// isTopicPath knows pages such as /tag/rss, whose last segment may be any word.
func isTopicPath(path string) bool {
	parent, last := cutLastSegment(strings.TrimSuffix(path, "/"))
	switch _, kind := cutLastSegment(parent); kind {
	case "tag", "tags", "topic", "topics", "category":
		return strings.HasSuffix(last, ".js") || !strings.Contains(last, ".")
	}
	return false
}

// isFeedPath knows /feed, /news/rss and /feeds/posts/default.
func isFeedPath(path string) bool {
	_, last := cutLastSegment(strings.TrimSuffix(strings.TrimSuffix(path, "/"), ".php"))
	return feedWords[last] && !isTopicPath(path) || strings.HasPrefix(path, "/feeds/") || strings.HasPrefix(path, "/rss/")
}

func cutLastSegment(path string) (parent, last string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}

func asksForFeed(query string) bool {
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); formatNames[name] && feedWords[value] || feedWords[pair] {
			return true
		}
	}
	return false
}
