package rollup

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"byline/internal/layout"
	"byline/internal/model"
	"byline/internal/store"
)

// A manifest lists a bucket's documents, each by key and content hash. It is stored before they are sent,
// so the next build can void those that vanished, whoever wrote them; and skip those that are unchanged.
// Its rows are "<bucket>/<build>/<part>", and then "<bucket>/<build>/done" with the index's token.
const (
	entryBytes = 16
	partBytes  = 32_768 * entryBytes
	donePart   = "done"
)

func manifestPartition(siteID, generationID string, grain layout.Grain, day model.Day) string {
	return fmt.Sprintf("%s/built/%s/%s/%d", siteID, generationID, grain, day)
}

// manifestPartitions returns where some grains' manifests may be, for the events of some UTC days.
func manifestPartitions(siteID, generationID string, days model.Runs, grains ...layout.Grain) (partitions []string) {
	var local model.Runs
	for _, run := range days {
		local = local.With(run[0]-1, run[1]+1)
	}
	for day := range local.All() {
		for _, grain := range grains {
			partitions = append(partitions, manifestPartition(siteID, generationID, grain, model.Day(day)))
		}
	}
	return partitions
}

func bucketKey(number int) string { return fmt.Sprintf("%08d/", number) }

// manifests are the stored rows of some buckets of one partition.
type manifests struct {
	partition string
	rows      map[string][]store.Row // by bucketKey
}

func (o *output) manifests(grain layout.Grain, day model.Day, first, last int) (manifests, error) {
	m := manifests{manifestPartition(o.ledger.SiteID, o.generation.ID, grain, day), map[string][]store.Row{}}
	keys := store.Range{Partition: m.partition, From: bucketKey(first), To: bucketKey(last + 1)}
	return m, o.ledger.Store.Scan(o.ctx, keys, func(key string, value []byte) error {
		bucket := key[:len(keys.From)]
		m.rows[bucket] = append(m.rows[bucket], store.Row{Partition: m.partition, Key: key, Value: value})
		return nil
	})
}

// rewrite replaces one bucket's documents.
type rewrite struct {
	*output
	period  layout.Period
	prefix  uint32
	row     store.Ref // the start of the new rows' keys
	version int64

	former  map[uint64]uint64 // the documents that may exist, and are not put yet
	trusted bool              // their hashes are of what the index holds
	changed bool
	entries []byte // not yet in intents
	parts   int
	scratch []byte
}

// replace has write put all of a bucket's documents. With suspect, it trusts nothing that was built before.
func (o *output) replace(m manifests, grain layout.Grain, number int, period layout.Period, suspect bool, write func(*rewrite) error) error {
	r := &rewrite{output: o, period: period, prefix: idPrefix(grain, number), version: o.ledger.Stamp(), former: map[uint64]uint64{}}
	stored := m.rows[bucketKey(number)]
	r.row = store.Ref{Partition: m.partition, Key: freeBuild(number, o.ledger.Head().Epoch, stored)}
	if err := r.read(stored, suspect); err != nil {
		return err
	}
	if err := write(r); err != nil {
		return err
	}
	for key := range r.former {
		if err := r.send(key, o.void); err != nil {
			return err
		}
	}
	if !r.changed {
		return nil
	}
	if r.record(); r.parts > 0 {
		o.outcomes = append(o.outcomes, store.Row{Ref: r.ref(donePart), Value: []byte(period)})
	}
	for _, row := range stored {
		o.outcomes = append(o.outcomes, store.Row{Ref: row.Ref})
	}
	return nil
}

// freeBuild reuses the keys of deleted manifests, as Cassandra fails a scan that meets too many tombstones.
func freeBuild(bucket int, epoch int64, stored []store.Row) string {
	for n := 0; ; n++ {
		build := fmt.Sprintf("%s%d.%d/", bucketKey(bucket), epoch, n)
		if !slices.ContainsFunc(stored, func(row store.Row) bool { return strings.HasPrefix(row.Key, build) }) {
			return build
		}
	}
}

func (r *rewrite) read(stored []store.Row, suspect bool) error {
	if len(stored) == 0 {
		return nil
	}
	for _, row := range stored {
		if !strings.HasSuffix(row.Key, donePart) {
			for entry := range slices.Chunk(row.Value, entryBytes) {
				r.former[binary.LittleEndian.Uint64(entry)] = binary.LittleEndian.Uint64(entry[8:])
			}
		}
	}
	token, err := r.token(r.period)()
	last := stored[len(stored)-1]
	build, done := strings.CutSuffix(last.Key, donePart)
	r.trusted = !suspect && done && string(last.Value) == token && strings.HasPrefix(stored[0].Key, build)
	return err
}

func (r *rewrite) ref(part string) store.Ref {
	return store.Ref{Partition: r.row.Partition, Key: r.row.Key + part}
}

func (r *rewrite) put(document []byte, identity ...string) error {
	r.scratch = r.scratch[:0]
	for _, text := range identity {
		r.scratch = append(append(r.scratch, text...), 0)
	}
	key, hash := xxh3.HashSeed(r.scratch, r.seed), xxh3.Hash(document)
	r.entries = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(r.entries, key), hash)
	former, existed := r.former[key]
	if delete(r.former, key); r.trusted && existed && former == hash {
		return nil
	}
	return r.send(key, document)
}

func (r *rewrite) send(key uint64, document []byte) error {
	if r.changed = true; !r.output.put(r.period, r.prefix, key, r.version, document) {
		return nil
	}
	r.record()
	return r.flush()
}

func (r *rewrite) record() {
	for part := range slices.Chunk(r.entries, partBytes) {
		r.intents = append(r.intents, store.Row{Ref: r.ref(fmt.Sprintf("%06d", r.parts)), Value: part})
		r.parts++
	}
	r.entries = nil
}

// settle marks the new manifests as true of these indices, and deletes those that they replace.
func (o *output) settle(ctx context.Context, used map[layout.Period]string) error {
	for i, row := range o.outcomes {
		if row.Value != nil { // holds its period until the token is known
			o.outcomes[i].Value = []byte(used[layout.Period(row.Value)])
		}
	}
	if len(o.outcomes) == 0 {
		return nil
	}
	return o.ledger.Store.Write(ctx, o.ledger.Stamp(), o.outcomes)
}
