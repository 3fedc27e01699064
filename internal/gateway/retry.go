package gateway

func (g *Gateway) retryRun(x *exchange) error {
	run, err := g.Service.RetryRun(x.Context(), x.caller, x.runRef(x.PathValue("run")))
	if err != nil {
		return err
	}
	return x.replyRun(run)
}

func (g *Gateway) retryTask(x *exchange) error {
	force := func() (force bool, err error) {
		if x.ContentLength != 0 {
			err = x.decode(readers{"force": into(&force)})
		}
		return force, err
	}
	call, err := g.Service.RetryTask(x.Context(), x.caller, x.taskRef(), force)
	if err != nil {
		return err
	}
	return g.replyTask(x, call)
}
