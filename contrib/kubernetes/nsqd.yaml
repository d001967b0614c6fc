# Consumers reach each node by its own name. A pod with a full disk, or one that drains
# before it stops, is not ready, and that is when it needs its consumers most: so the name stays.
apiVersion: v1
kind: Service
metadata:
  name: nsqd
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: nsqd }
  ports:
    - { name: tcp, port: 4150 }
    - { name: http, port: 4151 }
---
# Producers connect here, and get only nodes that take publishes.
apiVersion: v1
kind: Service
metadata:
  name: nsqd-publish
spec:
  selector: { app: nsqd }
  ports:
    - { name: tcp, port: 4150 }
    - { name: http, port: 4151 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nsqd
spec:
  maxUnavailable: 1
  selector: { matchLabels: { app: nsqd } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nsqd
spec:
  serviceName: nsqd
  replicas: 3
  podManagementPolicy: Parallel # a node with a full disk must not hold up the others' start
  selector: { matchLabels: { app: nsqd } }
  template:
    metadata:
      labels: { app: nsqd }
    spec:
      terminationGracePeriodSeconds: 330 # longer than --drain-timeout
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: { app: nsqd } }
      containers:
        - name: nsqd
          image: nsq
          command:
            - nsqd
            - --data-path=/data
            - --broadcast-address=$(POD).nsqd.$(NAMESPACE).svc
            - --lookupd-tcp-address=dns+nsqlookupd:4160
            - --sigterm=drain
            - --drain-timeout=5m
            - --log-format=json
          env:
            - name: POD
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            - name: GOMEMLIMIT
              value: 900MiB
          ports:
            - { name: tcp, containerPort: 4150 }
            - { name: http, containerPort: 4151 }
          # /ping fails on a full disk, which a restart does not mend, so only readiness asks it.
          readinessProbe:
            httpGet: { path: /ping, port: http }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /info, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          startupProbe: # an hour, because an import from NSQ 1.3 copies the backlog
            httpGet: { path: /info, port: http }
            periodSeconds: 2
            failureThreshold: 1800
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
