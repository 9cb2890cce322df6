package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"time"

	"go.etcd.io/bbolt"
)

const maxAge = 90 * 24 * time.Hour

// The log lies in two buckets with a quota each, so that connections never push out
// commands. Both take their keys from the sequence of the first.
var (
	networkQuota = amount{Entries: 100_000, Bytes: 32 << 20}
	trailQuota   = amount{Entries: 100_000, Bytes: 64 << 20}
)

type amount struct {
	Entries int `json:"entries"`
	Bytes   int `json:"bytes"`
}

func (a *amount) add(value []byte)    { a.Entries, a.Bytes = a.Entries+1, a.Bytes+len(value) }
func (a *amount) remove(value []byte) { a.Entries, a.Bytes = a.Entries-1, a.Bytes-len(value) }

// usage is what the buckets held when the sequence stood at Sequence.
type usage struct {
	Sequence uint64 `json:"sequence"`
	Network  amount `json:"network"`
	Trail    amount `json:"trail"`
}

// usageOf counts afresh when an older version, which keeps no count, has written since.
func usageOf(meta, network, trail *bbolt.Bucket) usage {
	var used usage
	if json.Unmarshal(meta.Get(usageKey), &used) == nil && used.Sequence == network.Sequence() {
		return used
	}
	return usage{network.Sequence(), measure(network), measure(trail)}
}

func measure(bucket *bbolt.Bucket) (held amount) {
	cursor := bucket.Cursor()
	for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
		held.add(value)
	}
	return held
}

func keyOf(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, id) }

func (b batch) write(tx *bbolt.Tx) error {
	network, err := tx.CreateBucketIfNotExists(logBucket)
	if err != nil {
		return err
	}
	trail, err := tx.CreateBucketIfNotExists(trailBucket)
	if err != nil {
		return err
	}
	network.FillPercent, trail.FillPercent = 1, 1 // Keys only grow.
	meta := tx.Bucket(metaBucket)
	used := usageOf(meta, network, trail)
	for _, entry := range b.entries {
		value, err := encode(entry)
		if err != nil {
			return err
		}
		bucket, held := network, &used.Network
		if entry.isRecord() {
			bucket, held = trail, &used.Trail
		}
		used.Sequence++
		held.add(value)
		if err := bucket.Put(keyOf(used.Sequence), value); err != nil {
			return err
		}
	}
	used.Sequence += b.dropped
	if err := errors.Join(trim(network, &used.Network, networkQuota), trim(trail, &used.Trail, trailQuota)); err != nil {
		return err
	}
	value, err := json.Marshal(used)
	return errors.Join(err, meta.Put(usageKey, value), network.SetSequence(used.Sequence))
}

func (e Entry) isExpired() bool { return time.Since(e.Time) > maxAge }

// trim removes the oldest entries until the rest are young enough and fit the quota.
func trim(bucket *bbolt.Bucket, held *amount, quota amount) error {
	var old [][]byte
	cursor := bucket.Cursor()
	for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
		if held.Entries <= quota.Entries && held.Bytes <= quota.Bytes {
			if entry, err := decode(0, value); err == nil && !entry.isExpired() {
				break
			}
		}
		held.remove(value)
		old = append(old, key)
	}
	for _, key := range old {
		if err := bucket.Delete(key); err != nil {
			return err
		}
	}
	return nil
}
