// Package e2e holds the tests of the whole product, which drive it through HTTP on the real engine
// and compare every report with package naive's count.
//
// The seeded tests take -seeds, for a longer run or to repeat a failure:
//
//	go test ./internal/e2e -run 'TestModel$' -seeds 1-50 -timeout 0
package e2e
