package telemetry

import (
	"context"
	"crypto/rand"
	"os"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// TraceparentHeader carries a trace to the gateway and on to tools.
const TraceparentHeader = "traceparent"

var tracer = otel.Tracer("github.com/offstage-dev/offstage")

// StartTracing exports spans over OTLP/gRPC, if the standard variables name an endpoint. stop sends what is left.
func StartTracing(ctx context.Context) (stop func(context.Context) error, err error) {
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		return func(context.Context) error { return nil }, nil
	}
	exporter, err := otlptracegrpc.New(ctx)
	if err != nil {
		return nil, err
	}
	name := attribute.String("service.name", "offstage")
	service, err := resource.New(ctx, resource.WithAttributes(name), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(exporter),
		sdktrace.WithResource(service),
		sdktrace.WithIDGenerator(storedIDs{}),
	)
	otel.SetTracerProvider(provider)
	return provider.Shutdown, nil
}

// within returns a context whose spans are children of the one that a traceparent names, if it is valid.
func within(ctx context.Context, traceparent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{TraceparentHeader: traceparent})
}

// Traceparent names the span of a context, or is empty.
func Traceparent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[TraceparentHeader]
}

// Clean returns a traceparent in its standard form, or nothing if it is not one.
func Clean(traceparent string) string { return Traceparent(within(context.Background(), traceparent)) }

// storedIDs lets a span that began in another process end in this one, under the ids that it was given then.
type storedIDs struct{}

func (s storedIDs) NewIDs(ctx context.Context) (traceID trace.TraceID, _ trace.SpanID) {
	if stored, ok := ctx.Value(s).(trace.SpanContext); ok {
		return stored.TraceID(), stored.SpanID()
	}
	rand.Read(traceID[:])
	return traceID, s.NewSpanID(ctx, traceID)
}

func (s storedIDs) NewSpanID(ctx context.Context, _ trace.TraceID) (spanID trace.SpanID) {
	if stored, ok := ctx.Value(s).(trace.SpanContext); ok {
		return stored.SpanID()
	}
	rand.Read(spanID[:])
	return spanID
}
