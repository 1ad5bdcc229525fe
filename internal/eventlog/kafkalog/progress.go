package kafkalog

import "encoding/json"

// maxNoteBytes has room for about eighty waiting sites. Brokers refuse a commit's metadata above 4,096.
const maxNoteBytes = 4000

// mark is a place in a partition, and a time no later than the append of the record there.
type mark struct {
	Offset int64 `json:"o"`
	Millis int64 `json:"t"`
}

// progress is committed as the note beside a partition's offset, which cannot pass a failing site's
// first record. It shows every node that the partition's other sites are done.
type progress struct {
	Read    int64           `json:"read"`
	Waiting map[string]mark `json:"waiting,omitempty"` // each site's first record below Read that is not done
}

// position returns the end of the prefix that is done, with the progress as its note if that fits.
func (p progress) position() position {
	at := position{offset: p.Read}
	for _, first := range p.Waiting {
		at.offset = min(at.offset, first.Offset)
	}
	if note, err := json.Marshal(p); err == nil && len(note) <= maxNoteBytes {
		at.note = string(note)
	}
	return at
}

// progress trusts a note only with the offset that it was written for: an operator may move the group.
func (p position) progress() progress {
	var noted progress
	if json.Unmarshal([]byte(p.note), &noted) != nil || noted.position().offset != p.offset {
		return progress{Read: max(p.offset, 0)}
	}
	return noted
}

// doneBefore returns the offset below which a site's records are all done.
func (p progress) doneBefore(site string) int64 {
	if first, waits := p.Waiting[site]; waits {
		return first.Offset
	}
	return p.Read
}
