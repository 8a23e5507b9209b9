# The controller inside the cluster. Replace the three example.com addresses; docs/kubernetes.md makes the Secrets.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: fumehood
data:
  settings.yaml: |
    engine: tcp://builder.example.com:2376
    concurrency: 16
    kubernetes:
      registry: registry.example.com/fumehood/sandboxes
      registry_login: /secrets/registry/.dockerconfigjson
      pull_secret: registry
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  namespace: fumehood
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 30Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller
  namespace: fumehood
spec:
  # One controller owns a home folder.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: fumehood}
  template:
    metadata:
      labels: {app: fumehood}
    spec:
      serviceAccountName: controller
      enableServiceLinks: false
      # Time for running jobs to end. Those that take longer start again in the next controller.
      terminationGracePeriodSeconds: 300
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        # Otherwise each start would make the token and the keys readable by the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: registry.example.com/fumehood/controller
          args: [serve, --host, 0.0.0.0, --tls-cert, /secrets/tls/tls.crt, --tls-key, /secrets/tls/tls.key, --log-json]
          env:
            - {name: DOCKER_TLS_VERIFY, value: "1"}
            - {name: DOCKER_CERT_PATH, value: /secrets/builder}
          ports: [{name: https, containerPort: 7807}]
          readinessProbe:
            tcpSocket: {port: https}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: settings, mountPath: /data/settings.yaml, subPath: settings.yaml, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /secrets/tls, readOnly: true}
            - {name: builder, mountPath: /secrets/builder, readOnly: true}
            - {name: registry, mountPath: /secrets/registry, readOnly: true}
      imagePullSecrets: [{name: registry}]
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: settings, configMap: {name: settings}}
        - {name: tmp, emptyDir: {}}
        - {name: tls, secret: {secretName: tls}}
        - {name: builder, secret: {secretName: builder}}
        - {name: registry, secret: {secretName: registry}}
---
apiVersion: v1
kind: Service
metadata:
  name: controller
  namespace: fumehood
spec:
  selector: {app: fumehood}
  ports: [{name: https, port: 7807, targetPort: https}]
