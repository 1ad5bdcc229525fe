package public

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"

	"byline/internal/catalog"
	"byline/internal/model"
)

// salt is one local date's secret. Once it is deleted, nobody can work out that day's ids from addresses.
type salt struct {
	Day    model.Day `json:"day"`
	Secret []byte    `json:"secret"`
}

const salts catalog.Table[salt] = "salt"

// dailyID stands in for the id of a reader who stores none.
func (in *intake) dailyID(day model.Day) (string, error) {
	view, err := in.Catalog.View(in.ctx)
	if err != nil {
		return "", err
	}
	today, found := salts.Get(view, day.String())
	if !found {
		err = in.Catalog.Update(in.ctx, func(draft *catalog.View) error {
			if today, found = salts.Get(draft, day.String()); found {
				return nil
			}
			for _, old := range salts.List(draft) {
				if old.Day < model.UTCDay(in.now.UnixMilli())-1 { // over in every zone
					salts.Delete(draft, old.Day.String())
				}
			}
			today = salt{day, []byte(rand.Text())}
			return salts.Put(draft, day.String(), today)
		})
	}
	address := in.sender.address.As16()
	id := sha256.Sum256(slices.Concat(today.Secret, address[:], []byte(in.sender.userAgent)))
	return string(id[:16]), err
}
