package gateway

func (g *Gateway) approveToolCall(x *exchange) error { return g.decide(x, true) }

func (g *Gateway) declineToolCall(x *exchange) error { return g.decide(x, false) }

// decide answers a run's request for approval, and streams until the outcome has had its turn.
func (g *Gateway) decide(x *exchange, approved bool) error {
	request := &resumeRequest{runRequest: runRequest{untilIdle: true}}
	var reason string
	known := request.readers()
	known["reason"], known["resumeData"] = into(&reason), instead("use resume-stream")
	if err := x.decode(known); err != nil {
		return err
	}
	request.answer.Decide(approved, reason)
	return g.serveResumed(x, request)
}
