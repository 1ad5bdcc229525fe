package rules

import "byline/internal/model"

// Of returns the rules that a generation's documents follow.
func Of(generation model.Generation) Site {
	return Site{Domains: generation.Domains, FoldPathCase: generation.FoldPathCase}
}
