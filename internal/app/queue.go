package app

import (
	"context"

	"byline/ingest/topic"
	"byline/internal/eventlog"
	"byline/internal/eventlog/kafkalog"
	"byline/internal/model"
)

// wireQueue serves the topics that customers write and read themselves.
func (a *App) wireQueue(context.Context) error {
	kafka, clustered := a.Log.(*kafkalog.Log)
	if a.deps.Kafka = kafka; !clustered || !a.Has(WorkerRole) {
		return nil
	}
	intake := topic.Intake{Catalog: a.Catalog, Collector: a.Collector, Meter: a.Meter, RequireKeys: a.KafkaRequireKeys}
	a.Go(func(ctx context.Context) { a.fail(kafka.ConsumePublic(ctx, intake.Accept)) })
	if a.KafkaCleanedTopic != "" {
		a.Worker.OnArchived = append(a.Worker.OnArchived, func(ctx context.Context, site model.Site, _ eventlog.Lane, delivery model.Delivery) error {
			return kafka.PublishCleaned(ctx, site.Domain, topic.Cleaned(site, delivery.Events))
		})
	}
	return nil
}
