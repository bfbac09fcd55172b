# seqd as a StatefulSet. Set the image and the streams, and first make the secret:
#   kubectl create secret generic seqd --from-literal=SEQD_TOKEN=... --from-literal=SEQD_ADMIN_TOKEN=...
apiVersion: v1
kind: ConfigMap
metadata:
  name: seqd
data:
  seqd.yaml: |
    listen: {http: "0.0.0.0:8470", tcp: "0.0.0.0:8471", admin: "0.0.0.0:8472"}
    admin_tokens: ["${SEQD_ADMIN_TOKEN}"]
    node: "${POD_NAME}"
    data_dir: /var/lib/seqd/data
    output_dir: /var/lib/seqd/out
    threads: 2
    limits: {memory: 1GiB}
    streams:
      tokens:
        tokens: ["${SEQD_TOKEN}"]
        session_key: session_id
        context: {label: int64}
        steps: {token_ids: int64, confidence: float}
---
# For senders. With more than one replica it would split sessions: see docs/nodes.md.
apiVersion: v1
kind: Service
metadata:
  name: seqd
spec:
  selector: {app.kubernetes.io/name: seqd}
  ports:
    - {name: http, port: 8470, targetPort: http}
    - {name: tcp, port: 8471, targetPort: tcp}
---
# Names each pod, as seqd-0.seqd-nodes. Prometheus must reach one that is not ready, too.
apiVersion: v1
kind: Service
metadata:
  name: seqd-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: seqd}
  ports:
    - {name: admin, port: 8472, targetPort: admin}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: seqd
spec:
  serviceName: seqd-nodes
  replicas: 1
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: seqd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: seqd}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: seqd
          image: seqd:0.2.0
          args: [serve, -c, /etc/seqd/seqd.yaml, --log-format, json]
          envFrom:
            - secretRef: {name: seqd}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8470}
            - {name: tcp, containerPort: 8471}
            - {name: admin, containerPort: 8472}
          # Nothing is answered until the log has been replayed.
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
          # Resident size stays under 1.5 times limits.memory; the rest is for sockets.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/seqd, readOnly: true}
            - {name: data, mountPath: /var/lib/seqd/data}
            - {name: out, mountPath: /var/lib/seqd/out}
      volumes:
        - name: config
          configMap: {name: seqd}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
    - metadata: {name: out}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 100Gi}}
