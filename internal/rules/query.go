package rules

import (
	"cmp"
	"slices"
	"strings"
)

// clickIDs identify one click, reader or session. Not even the archive keeps them.
var clickIDs = words(`
	gclid gclsrc dclid gbraid wbraid srsltid _ga _gl _gac fbclid igshid igsh mibextid msclkid twclid ttclid yclid
	ysclid ymclid li_fat_id epik rdt_cid sccid scid_click qclid tblci dicbo obclid ob_click_id irclickid cjevent
	awc ef_id s_kwcid wickedid rb_clickid mc_eid mkt_tok _hsenc _hsmi __hssc __hstc __hsfp hsctatracking _kx
	vero_id vero_conv oly_anon_id oly_enc_id ck_subscriber_id ml_subscriber ml_subscriber_hash _bhlid __s
	_branch_match_id _branch_referrer _openstat guce_referrer guce_referrer_sig phpsessid jsessionid cfid cftoken
	__cf_chl_tk __cf_chl_rt_tk __cf_chl_f_tk __cf_chl_jschl_tk__ __cf_chl_captcha_tk__ unlocked_article_code`)

// trackingNames say how a reader came, not what they read.
var trackingNames = words(`
	mc_cid cmpid cmp icid ncid ocid ito smid smtyp sr_share ref_src ref_url xtor wt.mc_id wt_mc wt_zmc wtmc s_cid
	mbid intcmp ftag taid cvid guccounter soc_src soc_trk amp_js_v amp_gsa usqp __twitter_impression
	fb_action_ids fb_action_types fb_source fb_ref spm trk trkcampaign triedredirect
	pk_campaign pk_source pk_medium pk_kwd pk_keyword pk_content pk_cid pk_vid ns_campaign ns_source ns_mchannel ns_linkname ns_fee
	at_campaign at_campaign_type at_medium at_source at_format at_creation at_variant at_channel at_platform at_term
	at_link_id at_link_type at_link_origin at_ptr_name at_ptr_type at_custom1 at_custom2 at_custom3 at_custom4`)

// trackingFamilies are the beginnings, before an underscore, of whole families of such names.
// pk, at and ns are not among them, because pk_article may name a page.
var trackingFamilies = words(`utm itm mtm piwik matomo hsa gad gaa stm sfmc elq`)

// tagFamilies spell campaign, source and medium as Google Analytics does.
var tagFamilies = words(`utm mtm pk piwik matomo at ns`)

// readQuery takes the campaign tags from a query, and returns the part that names the page, sorted.
func (l *Link) readQuery(query string) string {
	if query == "" {
		return ""
	}
	kept := make([]string, 0, 8)
	var hinted string
	for pair := range strings.SplitSeq(query, "&") {
		pair = strings.TrimRightFunc(pair, isBlank) // as at a URL's end, where dropping a click id may leave it
		name, value, valued := strings.Cut(pair, "=")
		name = respell(name, nameSpelling, false)
		plain := plainName(name)
		family, tag, inFamily := strings.Cut(plain, "_")
		switch {
		case inFamily && trackingFamilies[family] || trackingNames[plain]:
			if tagFamilies[family] {
				l.setTag(tag, value)
			}
		case pair == "" || clickIDs[plain]:
		case (plain == "ref" || plain == "source") && namesSource(value):
			hinted = value
		case valued:
			kept = append(kept, name+"="+respell(value, valueSpelling, false))
		default:
			kept = append(kept, name)
		}
	}
	l.setTag("source", hinted)
	if len(kept) == 0 {
		return ""
	}
	slices.SortFunc(kept, func(a, b string) int {
		nameA, _, _ := strings.Cut(a, "=")
		nameB, _, _ := strings.Cut(b, "=")
		return cmp.Or(strings.Compare(nameA, nameB), strings.Compare(a, b))
	})
	return "?" + strings.Join(kept, "&")
}

// plainName undoes what careless links do to a parameter's name: capitals, and "&amp;" left as in HTML.
func plainName(name string) string {
	return strings.TrimPrefix(strings.ToLower(name), "amp;")
}

// setTag keeps the first value given for a tag.
func (l *Link) setTag(tag, value string) {
	switch {
	case tag == "campaign" && l.Campaign == "":
		l.Campaign = formText(value)
	case tag == "source" && l.Source == "":
		l.Source = lowerText(formText(value))
	case tag == "medium" && l.Medium == "":
		l.Medium = lowerText(formText(value))
	}
}

func lowerText(s string) string {
	return Text(strings.ToLower(Text(s, len(s)+MaxNameBytes)), MaxNameBytes)
}

// namesSource tells ?ref=producthunt and ?ref=blog.example, which are tags, from ?ref=1234, which may name a page.
func namesSource(value string) bool {
	text := lowerText(formText(value))
	if _, known := sources.tags[text]; known {
		return true
	}
	name, ending, dotted := strings.CutLast(text, ".")
	return dotted && name != "" && validHost(text) && isTopLevelDomain(ending)
}

// Archived returns a URL as the archive keeps it: as sent, less click ids and any user name and password.
func Archived(url string) string {
	if strings.IndexByte(url, '@') >= 0 {
		if authority := splitURL(url).authority; strings.Contains(authority, "@") && strings.Contains(url, "//"+authority) {
			url = strings.Replace(url, authority[:strings.LastIndexByte(authority, '@')+1], "", 1)
		}
	}
	page, _, _ := strings.Cut(url, "#")
	base, query, _ := strings.Cut(page, "?")
	if !hasClickID(query) {
		return url
	}
	if kept := slices.DeleteFunc(strings.Split(query, "&"), isClickID); len(kept) > 0 {
		base += "?" + strings.Join(kept, "&")
	}
	return base + url[len(page):]
}

func hasClickID(query string) bool {
	for pair := range strings.SplitSeq(query, "&") {
		if isClickID(pair) {
			return true
		}
	}
	return false
}

func isClickID(pair string) bool {
	name, _, _ := strings.Cut(pair, "=")
	var buffer [32]byte // longer than any click id
	return name != "" && len(name) <= len(buffer) && clickIDs[string(appendLower(buffer[:0], strings.TrimPrefix(name, "amp;")))]
}

// appendLower lowers ASCII letters without allocating.
func appendLower(dst []byte, s string) []byte {
	for i := range len(s) {
		c := s[i]
		if c >= 'A' && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
