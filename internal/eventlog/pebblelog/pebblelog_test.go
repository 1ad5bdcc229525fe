package pebblelog_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"byline/internal/eventlog"
	"byline/internal/eventlog/logtest"
	"byline/internal/eventlog/pebblelog"
	"byline/internal/model"
	"byline/internal/store/storetest"
)

func open(t *testing.T, dir string, disk vfs.FS) *pebblelog.Log {
	t.Helper()
	log, err := pebblelog.Open(dir, pebblelog.Options{FS: disk, Logger: slog.New(slog.DiscardHandler), MinFreeBytes: 1 << 20})
	storetest.Must(t, err)
	t.Cleanup(func() { storetest.Must(t, log.Close()) })
	return log
}

func TestConformance(t *testing.T) {
	logtest.Run(t, func(t *testing.T) logtest.Open {
		dir := t.TempDir()
		var log *pebblelog.Log
		return func() eventlog.Log {
			if log != nil {
				storetest.Must(t, log.Close())
			}
			log = open(t, dir, nil)
			return log
		}
	})
}

// The power is cut while writers append and a consumer deletes. None or half of what was not synced survives.
func TestAPowerCutLosesNothingAcknowledged(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			disk := vfs.NewCrashableMem()
			log := open(t, "data/log", disk)
			before := logtest.Consume(t, log, nil)
			if seed < 4 {
				before.Stop()
			}
			sites, records := logtest.Sites()[:4], logtest.Numbered("record", 300, 3000)
			acknowledged := make([]atomic.Int64, len(sites))
			var survived vfs.FS
			var promised []int64
			var writers sync.WaitGroup
			for i, site := range sites {
				writers.Go(func() {
					for n, record := range records {
						if err := log.Append(t.Context(), eventlog.Live, site, []byte(record)); err != nil {
							t.Error(err)
						}
						if acknowledged[i].Add(1); i == 0 && n == int(seed)*30 {
							for j := range sites {
								promised = append(promised, acknowledged[j].Load())
							}
							survived = disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: int(seed%2) * 50, RNG: rand.New(rand.NewPCG(seed, 0))})
						}
					}
				})
			}
			writers.Wait()

			log = open(t, "data/log", survived)
			after := logtest.Consume(t, log, nil)
			for i, site := range sites {
				logtest.Append(t, log, eventlog.Live, site, "next")
				logtest.Drain(t, log, eventlog.Live, site)
				kept := after.Records(eventlog.Live, site)
				kept = kept[:len(kept)-1]
				done := len(before.Records(eventlog.Live, site))
				first := done
				if len(kept) > 0 {
					first = slices.Index(records, kept[0])
				}
				if first < 0 || first > done || int64(first+len(kept)) < promised[i] || !slices.Equal(kept, records[first:][:len(kept)]) {
					t.Errorf("%s had %d records acknowledged and %d done, but kept %d from number %d", site, promised[i], done, len(kept), first)
				}
			}
		})
	}
}

type measuredDisk struct {
	vfs.FS
	free atomic.Uint64
}

func (d *measuredDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: d.free.Load(), TotalBytes: 1 << 40}, nil
}

func TestAFullDiskRefusesAppendsUntilThereIsRoom(t *testing.T) {
	disk := &measuredDisk{FS: vfs.NewMem()}
	disk.free.Store(1 << 30)
	log := open(t, "log", disk)
	var accepted []string
	var refusal error
	appended := func() bool {
		record := fmt.Sprint(len(accepted))
		if refusal = log.Append(t.Context(), eventlog.Live, "site", []byte(record)); refusal == nil {
			accepted = append(accepted, record)
		}
		return refusal == nil
	}
	appended()
	disk.free.Store(1000)
	logtest.Eventually(t, "appends are refused", func() bool { return !appended() })
	if model.CodeOf(refusal) != model.Unavailable || log.Ready(t.Context()) == nil {
		t.Fatalf("the refusal is %v", refusal)
	}

	storetest.Must(t, log.Close())
	if log = open(t, "log", disk); appended() {
		t.Fatal("a log that was opened on a full disk took a record")
	}
	consumer := logtest.Consume(t, log, nil)
	consumer.Want(log, eventlog.Live, "site", accepted...)

	disk.free.Store(1 << 30)
	logtest.Eventually(t, "appends are taken again", appended)
	consumer.Want(log, eventlog.Live, "site", accepted...)
}

func TestWhatIsDoneLeavesTheDisk(t *testing.T) {
	disk := vfs.NewMem()
	log := open(t, "log", disk)
	records := logtest.Numbered("record", 100, eventlog.MaxRecordBytes)
	logtest.Append(t, log, eventlog.Backfill, "site", records...)
	logtest.Consume(t, log, nil).Want(log, eventlog.Backfill, "site", records...)
	logtest.Eventually(t, "the files are small", func() bool {
		names, err := disk.List("log")
		storetest.Must(t, err)
		var size int64
		for _, name := range names {
			if info, err := disk.Stat("log/" + name); err == nil {
				size += info.Size()
			}
		}
		return size < 40<<20
	})
}
