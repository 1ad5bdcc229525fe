package rules_test

import (
	"slices"
	"testing"

	"byline/internal/model"
	"byline/internal/rules"
)

const (
	blink   = " AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0"
	webKit  = " AppleWebKit/605.1.15 (KHTML, like Gecko)"
	windows = "Mozilla/5.0 (Windows NT 10.0; Win64; x64)" + blink + " Safari/537.36"
	iPhone  = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X)" + webKit + " Mobile/15E148"
)

func android(model string) string {
	return "Mozilla/5.0 (Linux; Android 14; " + model + ")" + blink + " Mobile Safari/537.36"
}

var readers = map[string][]string{
	"desktop": {
		windows, windows + " Edg/131.0.0.0",
		"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)" + webKit + " Version/18.1 Safari/605.1.15",
		"Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
		"Mozilla/5.0 (X11; CrOS x86_64 14541.0.0)" + blink + " Safari/537.36",
		"Mozilla/5.0 (compatible; MSIE 10.0; Windows NT 6.2; Trident/6.0; .NET4.0E; Tablet PC 2.0)",
	},
	"mobile": {
		iPhone, android("K"), android("CUBOT KingKong 9"), android("Cubot"), android("Scanner X2"),
		iPhone + " [FBAN/FBIOS;FBAV/490.0;FBLC/en_GB]", iPhone + " Instagram 360.0 (iPhone16,1; iOS 18_1; en_US)",
		iPhone + " GSA/345.0 Safari/604.1", iPhone + " DailyMonitor/4.2", android("K") + " (Ecosia android@131.0.0.0)",
		"Dalvik/2.1.0 (Linux; U; Android 14; Pixel 8 Build/AP2A)", "NewsFeed/3.1 iOS/18.1 (iPhone16,1)",
		"Gazette/7 CFNetwork/1568.200.51 Darwin/24.1.0", "Opera/9.80 (J2ME/MIDP; Opera Mini/8.0; U; en) Presto/2.12",
	},
	"tablet": {
		"Mozilla/5.0 (iPad; CPU OS 12_5 like Mac OS X)" + webKit + " Mobile/15E148",
		"Mozilla/5.0 (Linux; Android 14; K)" + blink + " Safari/537.36",
		"Mozilla/5.0 (Android 14; Tablet; rv:133.0) Gecko/133.0 Firefox/133.0", android("SM-X710"),
	},
	"other": {
		"", "Mozilla/5.0 (SMART-TV; Linux; Tizen 7.0)" + blink + " TV Safari/537.36",
		"Mozilla/5.0 (PlayStation; PlayStation 5/9.00)" + webKit, "Lynx/2.9.0 libwww-FM/2.14",
	},
}

// Most names are made up: the rules must know a program by its manner.
var programs = []string{
	windows + " Chrome-Lighthouse", android("moto g power") + " Chrome-Lighthouse",
	"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) HeadlessChrome/131.0.0.0 Safari/537.36",
	android("Nexus 5X") + " (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
	android("Nexus 5X") + " Tidebot/1.0", iPhone + " (compatible; Quill/2.0)", "Mozilla/5.0 (compatible; Quill/2.0)",
	windows + " QuillMonitor/3", windows + " (quill.example.org)", windows + " ops@quill.example", windows + "; Quill-User/1.0",
	"Quill/1.0", "quill", "Mozilla/5.0", "curl/8.5.0", "axios/1.7.2", "python-requests/2.32", "Go-http-client/2.0",
	"Quill/2 (Linux; 14 subscribers)", "facebookexternalhit/1.1", "WhatsApp/2.24.1 A",
}

func TestReadersAndTheirDevices(t *testing.T) {
	for device, agents := range readers {
		for _, agent := range agents {
			if got, bot := rules.Device(agent), rules.IsBot(agent); got != device || bot {
				t.Errorf("%q is %s (bot: %v), want %s", agent, got, bot, device)
			}
		}
	}
}

func TestProgramsAreBots(t *testing.T) {
	for _, agent := range programs {
		if !rules.IsBot(agent) {
			t.Errorf("%q passes for a reader", agent)
		}
	}
}

func FuzzAgent(f *testing.F) {
	for _, agent := range slices.Concat(programs, readers["mobile"]) {
		f.Add(agent)
	}
	f.Fuzz(func(t *testing.T, agent string) {
		if device := rules.Device(agent); !slices.Contains(model.Vocabulary[model.Device], device) {
			t.Fatalf("unknown device %q", device)
		}
		if rules.IsBot(agent) != rules.IsBot(" "+agent+" ") || !rules.IsBot(agent+" Tidecrawler/1") {
			t.Fatal("padding changed the verdict, or hid a crawler")
		}
	})
}

func BenchmarkAgent(b *testing.B) {
	for name, agent := range map[string]string{"desktop": windows, "phone": android("K")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				rules.IsBot(agent)
				rules.Device(agent)
			}
		})
	}
}
