package locate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// tunnel reaches the gateway as kubectl port-forward would, but opens no local port.
type tunnel struct {
	manager
	cluster *rest.Config
}

// newTunnel leads to the manager in a namespace or, if that is empty, to the one that the chart's binding names.
func newTunnel(ctx context.Context, cluster *rest.Config, namespace string) (*tunnel, error) {
	api, err := newAPI(cluster)
	if err != nil {
		return nil, err
	}
	t := &tunnel{manager: manager{api: api, namespace: namespace}, cluster: cluster}
	if namespace != "" {
		return t, nil
	}
	return t, t.readBinding(ctx)
}

// dial chooses a pod each time, so that a stream outlives the one that it began on.
func (t *tunnel) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	pod, port, err := t.readyPod(ctx)
	if err != nil {
		return nil, err
	}
	connection, err := t.upgrade(t.api.Post().Namespace(t.namespace).Resource("pods").Name(pod).SubResource("portforward").URL())
	if err != nil {
		return nil, fmt.Errorf("forwarding to pod %s/%s: %w", t.namespace, pod, err)
	}
	open := func(kind string) (httpstream.Stream, error) {
		header := http.Header{}
		header.Set(corev1.StreamType, kind)
		header.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		header.Set(corev1.PortForwardRequestIDHeader, "0")
		return connection.CreateStream(header)
	}
	failures, failuresErr := open(corev1.StreamTypeError)
	data, dataErr := open(corev1.StreamTypeData)
	if err := errors.Join(failuresErr, dataErr); err != nil {
		return nil, errors.Join(err, connection.Close())
	}
	go func() {
		// The kubelet writes here if the port refuses or breaks, and may leave the data stream open.
		if failure, _ := io.ReadAll(failures); len(failure) > 0 {
			connection.Close()
		}
	}()
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(far, data); far.Close() }()
	go func() { _, _ = io.Copy(data, far); connection.Close() }()
	return near, nil
}

// upgrade tries WebSocket and then SPDY, as kubectl does: proxies and roles may allow only one.
func (t *tunnel) upgrade(address *url.URL) (httpstream.Connection, error) {
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, t.cluster)
	if err != nil {
		return nil, err
	}
	roundTripper, upgrader, err := spdy.RoundTripperFor(t.cluster)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: roundTripper}, http.MethodPost, address)
	connection, _, err := portforward.NewFallbackDialerForStreaming(websocket, plain, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	return connection, err
}
