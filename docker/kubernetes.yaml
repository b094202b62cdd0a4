# Two workers and serve, beside a Kafka cluster that you already have. docs/containers.md has the commands.
apiVersion: v1
kind: ConfigMap
metadata:
  name: windfarm
data:
  settings.toml: |
    name = "windfarm"

    [kafka]
    bootstrap_servers = "kafka:9092"

    [worker]
    host = "0.0.0.0"

    [estimators.power_curve]
    topic = "scada"
    stream = "turbine"
    x = "wind"
    y = "power"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: windfarm-worker
spec:
  replicas: 2
  minReadySeconds: 30 # so that a new worker has its shards before the next old one stops
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: windfarm, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: windfarm, app.kubernetes.io/component: worker}
    spec:
      # A worker takes up to 15 s to write its snapshots.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: streamsmooth:0.1.0
          args: [worker, /etc/streamsmooth/settings.toml]
          ports:
            - {name: metrics, containerPort: 6066}
          # /healthz stays up through compiling and restoring, however long they take, and through an outage
          # of Kafka. /readyz waits for all three, and so paces a rolling update.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          # A worker keeps to 90% of the limit, which holds about 20,000 streams of one axis. Past that its
          # shards wait. `streamsmooth check` says what your streams need.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/streamsmooth, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: windfarm}}
        - {name: tmp, emptyDir: {}}
---
# Headless, so that Prometheus finds every worker under one name, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: windfarm-worker
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: windfarm, app.kubernetes.io/component: worker}
  ports:
    - {name: metrics, port: 6066}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: windfarm-serve
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: windfarm, app.kubernetes.io/component: serve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: windfarm, app.kubernetes.io/component: serve}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: streamsmooth:0.1.0
          args: [serve, /etc/streamsmooth/settings.toml]
          env:
            - {name: STREAMSMOOTH_SERVE__HOST, value: 0.0.0.0}
            - name: STREAMSMOOTH_SERVE__TOKEN
              valueFrom:
                secretKeyRef: {name: windfarm-serve, key: token}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 768Mi}
            limits: {memory: 768Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/streamsmooth, readOnly: true}
      volumes:
        - {name: settings, configMap: {name: windfarm}}
---
apiVersion: v1
kind: Service
metadata:
  name: windfarm-serve
spec:
  selector: {app.kubernetes.io/name: windfarm, app.kubernetes.io/component: serve}
  ports:
    - {name: http, port: 8080}
