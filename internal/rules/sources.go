package rules

import (
	"cmp"
	_ "embed" // for sources.txt
	"strings"

	"golang.org/x/net/publicsuffix"
)

//go:embed sources.txt
var sourceList string

var sources = readSources(sourceList)

// source is where a reader came from.
type source struct{ name, channel string }

// sourceTable indexes sources.txt, which explains the patterns.
type sourceTable struct {
	hosts, apps, tags map[string]source
	homes             map[string]string // name -> its first host
}

func readSources(list string) sourceTable {
	table := sourceTable{map[string]source{}, map[string]source{}, map[string]source{}, map[string]string{}}
	var channel string
	for line := range strings.Lines(list) {
		if heading, ok := strings.CutPrefix(line, "["); ok {
			channel, _, _ = strings.Cut(heading, "]")
		}
		name, patterns, ok := strings.Cut(line, ": ")
		if !ok || strings.HasPrefix(line, "#") {
			continue
		}
		entry := source{name, channel}
		lower := strings.ToLower(name)
		for _, separator := range []string{" ", "", "-", "_"} {
			table.tags[strings.ReplaceAll(lower, " ", separator)] = entry
		}
		for pattern := range strings.FieldsSeq(patterns) {
			if app, ok := strings.CutPrefix(pattern, "app:"); ok {
				table.apps[app] = entry
			} else if strings.Contains(pattern, ".") {
				table.hosts[pattern] = entry
				table.homes[name] = cmp.Or(table.homes[name], strings.Replace(strings.TrimPrefix(pattern, "="), "*", "com", 1))
			} else {
				table.tags[pattern] = entry
			}
		}
	}
	return table
}

// SourceHost returns the main host of the source that a referrer key names, or else the key.
func SourceHost(key string) string { return cmp.Or(sources.homes[key], key) }

// byHost finds the most specific pattern that covers a host.
func (t sourceTable) byHost(host, path string) (source, bool) {
	stem := withoutCountry(host)
	if segment, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/"); segment != "" {
		if found, ok := t.lookup("", host, stem, "/"+segment); ok {
			return found, true
		}
	}
	if found, ok := t.lookup("=", host, stem, ""); ok {
		return found, true
	}
	for host != "" {
		if found, ok := t.lookup("", host, stem, ""); ok {
			return found, true
		}
		_, host, _ = strings.Cut(host, ".")
		_, stem, _ = strings.Cut(stem, ".")
	}
	return source{}, false
}

func (t sourceTable) lookup(before, host, stem, after string) (source, bool) {
	found, ok := t.hosts[before+host+after]
	if !ok && stem != "" {
		found, ok = t.hosts[before+stem+".*"+after]
	}
	return found, ok
}

// withoutCountry cuts .com, .de, .co.uk, .com.br and their like from a host. It returns "" for any other ending.
func withoutCountry(host string) string {
	dot := strings.LastIndexByte(host, '.')
	if dot < 0 || host[dot:] != ".com" && len(host[dot:]) != len(".de") {
		return ""
	}
	if host[dot:] != ".com" {
		for _, second := range [...]string{".co", ".com"} {
			if stem, ok := strings.CutSuffix(host[:dot], second); ok {
				return stem
			}
		}
	}
	return host[:dot]
}

func isTopLevelDomain(label string) bool {
	_, icann := publicsuffix.PublicSuffix(label)
	return icann
}
