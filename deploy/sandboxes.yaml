# The namespace that sandboxes run in, and its seal. Keep nothing else here, and no Secret but the one to pull with.
apiVersion: v1
kind: Namespace
metadata:
  name: fumehood-sandboxes
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: fumehood-sandboxes
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# The next two are the control of the seal proof. A new pod is "unproven", and holds nothing of a project. It must
# reach Fumehood's listener while it has that label, and fail to once the controller has replaced the label.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: unproven-to-listener
  namespace: fumehood-sandboxes
spec:
  podSelector:
    matchLabels: {fumehood.role: unproven}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {fumehood.role: listener}
      ports: [{protocol: TCP, port: 7808}]
---
# Open to every pod here, so that only a sandbox's own seal can keep it out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: listener
  namespace: fumehood-sandboxes
spec:
  podSelector:
    matchLabels: {fumehood.role: listener}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
      ports: [{protocol: TCP, port: 7808}]
