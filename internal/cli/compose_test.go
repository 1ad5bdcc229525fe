package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// No test runs the containers, and a variable that no flag reads would be ignored in silence.
func TestTheContainersSetOnlyVariablesThatExist(t *testing.T) {
	var help strings.Builder
	for _, command := range []string{"serve", "tier"} {
		Run(t.Context(), []string{command, "--help"}, &Console{Out: &help, Err: &help})
	}
	for _, file := range []string{"../../docker-compose.yml", "../../Dockerfile"} {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		set := regexp.MustCompile(`\s(BYLINE_\w+)[:=]`).FindAllSubmatch(text, -1)
		if len(set) == 0 {
			t.Errorf("%s sets no variable", file)
		}
		for _, match := range set {
			if !strings.Contains(help.String(), "($"+string(match[1])+")") {
				t.Errorf("%s sets %s, which is no flag's variable", file, match[1])
			}
		}
	}
}
