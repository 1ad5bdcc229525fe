package public

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"

	"byline/internal/catalog"
	"byline/internal/model"
)

// dailyID stands in for the id of a reader who stores none.
func (in *intake) dailyID(day model.Day) (string, error) {
	view, err := in.Catalog.View(in.ctx)
	if err != nil {
		return "", err
	}
	today, found := catalog.DaySecrets.Get(view, day.String())
	if !found {
		err = in.Catalog.Update(in.ctx, func(draft *catalog.View) error {
			if today, found = catalog.DaySecrets.Get(draft, day.String()); found {
				return nil
			}
			today = catalog.DaySecret{Day: day, Secret: []byte(rand.Text())}
			return catalog.DaySecrets.Put(draft, day.String(), today)
		})
	}
	address := in.sender.address.As16()
	id := sha256.Sum256(slices.Concat(today.Secret, address[:], []byte(in.sender.userAgent)))
	return string(id[:16]), err
}
