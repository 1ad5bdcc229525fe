package kafkalog

import (
	"cmp"

	"github.com/IBM/sarama"
)

// fetchVersion is the last version of the fetch request that names topics.
const fetchVersion = 12

// fetch reads committed batches, from the one that holds an offset. Kafka sends that one whole, however low the limit.
func (o *offsets) fetch(partition partitionID, offset int64, maxBytes int32) (block *sarama.FetchResponseBlock, err error) {
	defer o.refreshAfter(&err, partition.topic)
	leader, epoch, err := o.client.LeaderAndEpoch(partition.topic, partition.number)
	if err != nil {
		return nil, err
	}
	request := &sarama.FetchRequest{Version: fetchVersion, MaxBytes: maxBytes, SessionEpoch: -1, Isolation: sarama.ReadCommitted}
	request.AddBlock(partition.topic, partition.number, offset, maxBytes, epoch)
	response, err := leader.Fetch(request)
	if err != nil {
		return nil, redial(leader, err)
	}
	if block = response.GetBlock(partition.topic, partition.number); block == nil {
		return nil, sarama.ErrIncompleteResponse
	}
	if len(block.RecordsSet) == 0 || block.RecordsSet[0].RecordBatch == nil {
		return nil, cmp.Or[error](refusal(block.Err), sarama.ErrIncompleteResponse)
	}
	return block, nil
}

// batchAt returns the batch that holds an offset, and whether consumers skip it:
// a transaction's marker, or part of one that was aborted.
func (o *offsets) batchAt(partition partitionID, offset int64) (batch *sarama.RecordBatch, hidden bool, err error) {
	block, err := o.fetch(partition, offset, 1)
	if err != nil {
		return nil, false, err
	}
	batch = block.RecordsSet[0].RecordBatch
	for _, aborted := range block.AbortedTransactions {
		hidden = hidden || batch.IsTransactional && aborted.ProducerID == batch.ProducerID && aborted.FirstOffset <= batch.FirstOffset
	}
	return batch, hidden || batch.Control, nil
}

// read returns at least one message from an offset on, in a topic that is written without transactions.
func (o *offsets) read(partition partitionID, from, to int64, maxBytes int32) (messages []*sarama.ConsumerMessage, err error) {
	block, err := o.fetch(partition, from, maxBytes)
	if err != nil {
		return nil, err
	}
	for _, stored := range block.RecordsSet {
		if batch := stored.RecordBatch; batch != nil {
			for _, record := range batch.Records {
				if offset := batch.FirstOffset + record.OffsetDelta; offset >= from && offset < to {
					messages = append(messages, &sarama.ConsumerMessage{
						Key: record.Key, Value: record.Value, Headers: record.Headers, Offset: offset, Timestamp: batch.MaxTimestamp,
					})
				}
			}
		}
	}
	if len(messages) == 0 {
		return nil, sarama.ErrIncompleteResponse
	}
	return messages, nil
}
