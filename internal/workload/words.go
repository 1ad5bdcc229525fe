package workload

import "strings"

// desk is a section, and what it writes about.
type desk struct {
	name   string
	topics []string
}

func list(text string) []string { return strings.Split(text, ", ") }

var desks = []desk{
	{"Politics", list("the city budget, voting reform, the mayoral race, campaign money, redistricting, the ethics inquiry, term limits, the census")},
	{"Business", list("the port expansion, remote work, the minimum wage, small lenders, the factory closure, grocery prices, start-up funding, tourism")},
	{"Technology", list("rural broadband, data centres, phone repair, delivery drones, online privacy, the chip shortage, driverless buses, open source")},
	{"Sport", list("the cup final, the new stadium, youth football, the marathon, ticket prices, the transfer window, the rowing club, cycling")},
	{"Culture", list("the film festival, independent bookshops, street art, the opera house, vinyl records, the museum wing, live comedy, folk music")},
	{"Climate", list("flood defences, offshore wind, heat pumps, the drought, urban trees, coastal erosion, recycling, solar farms")},
	{"Health", list("hospital waiting times, the flu season, sleep, the nursing shortage, school meals, air quality, dental care, mental health")},
	{"Housing", list("rent control, empty offices, mortgage rates, the zoning plan, student housing, tiny homes, property tax, short lets")},
	{"Science", list("the observatory, the fossil find, bee colonies, fusion research, bird migration, the seed bank, deep-sea mapping, the eclipse")},
	{"Food", list("sourdough, the night market, oyster farming, restaurant tipping, the apple harvest, coffee prices, food halls, home brewing")},
	{"Travel", list("night trains, the ferry service, the coast path, the airport plan, mountain huts, bike lanes, the tram line, road tolls")},
	{"Education", list("class sizes, phones in schools, teacher pay, public libraries, apprenticeships, exam reform, child care, tuition fees")},
}

// Headlines take a topic, a place and a number.
var headlines = []string{
	"What %[2]s gets right about %[1]s",
	"Inside the fight over %[1]s in %[2]s",
	"%[3]s things to know about %[1]s in %[2]s",
	"%[2]s bets its future on %[1]s",
	"Why %[2]s cannot agree on %[1]s",
	"%[1]s, explained in %[3]s charts",
	"After %[3]s years, %[2]s rethinks %[1]s",
	"The hidden cost of %[1]s",
	"%[2]s council delays its vote on %[1]s",
	"How %[1]s changed %[2]s",
	"Who really gains from %[1]s in %[2]s?",
	"New report on %[1]s divides %[2]s",
	"We asked %[2]s about %[1]s. Here is what we heard",
	"A turning point for %[1]s in %[2]s",
	"%[3]s lessons from %[2]s on %[1]s",
	"Records reveal early doubts about %[1]s in %[2]s",
	"%[2]s has a new plan for %[1]s",
	"What comes next for %[1]s in %[2]s",
}

var (
	numbers = list("three, four, five, six, seven, nine, ten, twelve")
	formats = list("news, analysis, explainer, feature, interview, opinion, investigation, data, photo essay, review")
	places  = list("Northgate, Port Ellery, Larkfield, Old Harbour, Westmere, Ashby Vale, Kestrel Bay, Millbrook, Eastwick Cross, " +
		"Fernhollow, Stonebridge, Alder Point, Marlow Sands, Highcombe, Redwater, Linden Park, Saltmarsh, Greyfriars Hill")

	givenNames  = list("Ada, Ben, Cleo, Dev, Elif, Femi, Greta, Hugo, Ines, Jun, Kofi, Lena, Mateo, Noor, Omar")
	familyNames = list("Sample, Example, Placeholder, Specimen, Mockup, Fictional, Standin, Demo, Testcase, Madeup")
)
