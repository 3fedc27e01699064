package gateway

import (
	"net/http"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/internal/erasure"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/wire"
)

func (g *Gateway) deleteThread(x *exchange) error {
	report, err := g.Service.DeleteThread(x.Context(), x.caller, x.threadRef())
	if err != nil {
		return err
	}
	return x.replyErasure("Thread deleted", report)
}

func (g *Gateway) deleteResource(x *exchange) error {
	ref := service.ResourceRef{Namespace: x.namespace, Issuer: x.URL.Query().Get("issuer"), Name: x.PathValue("resource")}
	report, err := g.Service.DeleteResource(x.Context(), x.caller, ref)
	if err != nil {
		return err
	}
	return x.replyErasure("Resource deleted", report)
}

func (x *exchange) replyErasure(result string, report erasure.Report) error {
	reply := wire.Erasure{Result: result, Threads: report.Threads, Runs: report.Runs, Tasks: report.Tasks}
	for _, name := range report.Applied {
		reply.Applied = append(reply.Applied, wire.ObjectRef{Kind: "AgentRun", Name: name})
	}
	return x.reply(http.StatusOK, reply)
}

func (g *Gateway) adoptThreads(x *exchange) error {
	read := deferredBody(x, func(uid *types.UID) readers { return readers{"uid": into(uid)} })
	adoption, err := g.Service.AdoptThreads(x.Context(), x.caller, x.namespace, read)
	if err != nil {
		return err
	}
	reply := wire.Adoption{UID: string(adoption.UID), Threads: adoption.Threads, Skipped: adoption.Skipped}
	for _, uid := range adoption.Others {
		reply.OtherUIDs = append(reply.OtherUIDs, string(uid))
	}
	return x.reply(http.StatusOK, reply)
}
