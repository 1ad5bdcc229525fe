package daemon

import (
	"os"
	"regexp"
	"strings"
)

// failure matches the lines in which a shell, a JVM or a Java program says what went wrong. Stack frames are indented.
var failure = regexp.MustCompile(`(?m)^(?:Caused by: |Likely root cause: |Error|Terminating due|sh: |\[\d\]: |\S+(?:Exception|Error)[:\[]).*`)

// Cause is the line of the log that best says why the server stopped. Java prints the deepest cause last.
func (d Daemon) Cause() string {
	text, err := os.ReadFile(d.Log())
	if err != nil {
		return err.Error()
	}
	if lines := failure.FindAllString(string(text), -1); lines != nil {
		return strings.Join(lines[max(0, len(lines)-2):], "; ")
	}
	log := strings.TrimSpace(string(text))
	return "no error was logged, so it may have been killed; the last line is: " + log[strings.LastIndexByte(log, '\n')+1:]
}
