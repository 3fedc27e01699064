apiVersion: offstage.dev/v1alpha1
kind: Tool
metadata:
  name: export
spec:
  description: Export all of the customer's orders. It takes a while.
  http:
    url: http://shop.default.svc/export
  background:
    enabled: true
