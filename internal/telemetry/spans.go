package telemetry

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/store"
)

// Names of spans and attributes follow OpenTelemetry's conventions for generative AI.
var providerNames = map[string]string{"google": "gcp.gen_ai", "azure": "azure.ai.openai", "bedrock": "aws.bedrock"}

func operation(name string, more ...attribute.KeyValue) trace.SpanStartOption {
	return trace.WithAttributes(append(more, attribute.String("gen_ai.operation.name", name))...)
}

func fail(span trace.Span, reason string) {
	span.SetAttributes(attribute.String("error.type", reason))
	span.SetStatus(codes.Error, reason)
}

func usageAttributes(usage v1alpha1.Usage) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Int64("gen_ai.usage.input_tokens", usage.InputTokens),
		attribute.Int64("gen_ai.usage.output_tokens", usage.OutputTokens),
	}
}

// NewRunTrace picks the ids of a run's span. That span may last for days, so it is made only when the run ends.
func NewRunTrace(parent string) store.Trace {
	ctx := within(context.Background(), parent)
	// This span is never ended, and so never exported.
	own, _ := tracer.Start(ctx, "invoke_agent")
	return store.Trace{Parent: Traceparent(ctx), Span: Traceparent(own)}
}

func endRunSpan(run *store.Run) {
	stored := trace.SpanContextFromContext(within(context.Background(), run.Trace.Span))
	if !stored.IsSampled() || run.Trace.Span == run.Trace.Parent {
		return
	}
	ctx := context.WithValue(within(context.Background(), run.Trace.Parent), storedIDs{}, stored)
	attributes := operation("invoke_agent", append(usageAttributes(run.Usage),
		attribute.String("gen_ai.agent.name", run.Agent),
		attribute.String("gen_ai.conversation.id", run.Thread.Name),
		attribute.String("k8s.namespace.name", run.Namespace),
		attribute.String("offstage.run", run.Name),
		attribute.String("offstage.reason", run.Reason),
	)...)
	_, span := tracer.Start(ctx, "invoke_agent "+run.Agent, trace.WithTimestamp(run.CreatedAt), attributes)
	if run.Phase == v1alpha1.PhaseFailed {
		fail(span, run.Reason)
	}
	span.End(trace.WithTimestamp(run.FinishedAt))
}

// StartStep records a call of a model. end takes its reply, or nil if it failed, and what all its tries used.
func StartStep(ctx context.Context, run *store.Run, name string) (end func(*model.Reply, v1alpha1.Usage)) {
	provider, id, _ := strings.Cut(name, "/")
	if conventional, ok := providerNames[provider]; ok {
		provider = conventional
	}
	began := time.Now()
	attributes := operation("chat",
		attribute.String("gen_ai.provider.name", provider),
		attribute.String("gen_ai.request.model", id),
		attribute.String("gen_ai.conversation.id", run.Thread.Name),
		attribute.Int("offstage.turn", int(run.Turns)),
	)
	_, span := tracer.Start(within(ctx, run.Trace.Span), "chat "+id, trace.WithSpanKind(trace.SpanKindClient), attributes)
	return func(reply *model.Reply, usage v1alpha1.Usage) {
		defer span.End()
		if usage.TotalTokens > 0 {
			span.SetAttributes(usageAttributes(usage)...)
			for kind, count := range map[string]int64{
				"input": usage.InputTokens, "output": usage.OutputTokens,
				"cached": usage.CachedInputTokens, "reasoning": usage.ReasoningTokens,
			} {
				tokens.WithLabelValues(run.Namespace, run.Agent, name, kind).Add(float64(count))
			}
		}
		result := "ok"
		switch {
		case reply != nil:
			span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{string(reply.Finish)}))
		case ctx.Err() != nil:
			result = "cancelled"
		default:
			result = "error"
			fail(span, v1alpha1.ReasonModelError)
		}
		modelDuration.WithLabelValues(run.Namespace, run.Agent, name, result).Observe(time.Since(began).Seconds())
	}
}

// StartAttempt records an attempt of a tool. end takes the reason why it failed, or nothing.
func StartAttempt(ctx context.Context, call *store.Call) (_ context.Context, end func(reason string)) {
	ctx, span := tracer.Start(within(ctx, call.Traceparent), "execute_tool "+call.ToolName, operation("execute_tool",
		attribute.String("gen_ai.tool.name", call.ToolName), attribute.String("gen_ai.tool.call.id", call.ToolCallID),
		attribute.String("k8s.namespace.name", call.Namespace), attribute.String("offstage.task", call.Name),
		attribute.Int("offstage.attempt", int(call.Attempt)),
	))
	return ctx, func(reason string) {
		if reason != "" {
			fail(span, reason)
		}
		span.End()
	}
}
