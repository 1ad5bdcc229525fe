package rules

import "strings"

var (
	televisions = newFragments(`smart-tv smarttv smart_tv hbbtv googletv google_tv android_tv androidtv appletv apple_tv tvos
		crkey roku web0s netcast bravia viera nettv inettv _tv; _tv) _tv_build ;_aft playstation xbox nintendo oculus watchos tesla/`)
	tablets = newFragments(`ipad tablet; tablet) tablet_b kindle silk/ ;_kf playbook touchpad _sm-t _sm-x _sm-p _gt-p matepad
		mediapad _tab_ _pad_ nexus_7 nexus_9 nexus_10 pixel_tablet`)
	phones = newFragments(`mobi iphone ipod windows_phone windows_ce midp symbian blackberry bb10 opera_mini kaios j2me
		brew wap_browser up.browser ucbrowser fban/ dalvik _ios/ _ios_`)
	computers = newFragments(`windows win7 win9 win10 win32 winnt macintosh mac_os macos mac_p macbook imac x11 cros_ linux bsd sunos haiku`)
)

// Device returns the device key for a user agent. An iPad that poses as a Mac is a desktop here:
// only the tracker can see its touch screen.
func Device(userAgent string) string {
	agent := strings.ToLower(userAgent)
	switch {
	case televisions.in(agent):
		return "other"
	case tablets.in(agent):
		return "tablet"
	case phones.in(agent):
		return "mobile"
	case strings.Contains(agent, "android"):
		// Android's browsers say Mobile on a phone and nothing on a tablet. Its apps say neither.
		if strings.HasPrefix(agent, "mozilla/") {
			return "tablet"
		}
		return "mobile"
	case computers.in(agent):
		return "desktop"
	case strings.Contains(agent, "cfnetwork/"): // an Apple app; on a Mac it mostly adds the processor
		if strings.HasSuffix(agent, "64)") {
			return "desktop"
		}
		return "mobile"
	}
	return "other"
}
