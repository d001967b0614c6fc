# nsqd and nsqadmin find every lookupd through this name, with dns+. Give consumers each
# pod's own: nsqlookupd-0.nsqlookupd:4161 and nsqlookupd-1.nsqlookupd:4161.
apiVersion: v1
kind: Service
metadata:
  name: nsqlookupd
spec:
  clusterIP: None
  selector: { app: nsqlookupd }
  ports:
    - { name: tcp, port: 4160 }
    - { name: http, port: 4161 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nsqlookupd
spec:
  serviceName: nsqlookupd
  replicas: 2
  minReadySeconds: 45 # time for DNS caches to expire and the nodes to register
  selector: { matchLabels: { app: nsqlookupd } }
  template:
    metadata:
      labels: { app: nsqlookupd }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: { app: nsqlookupd } }
      containers:
        - name: nsqlookupd
          image: nsq
          command:
            - nsqlookupd
            - --broadcast-address=$(POD).nsqlookupd.$(NAMESPACE).svc
            - --log-format=json
          env:
            - name: POD
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
          ports:
            - { name: tcp, containerPort: 4160 }
            - { name: http, containerPort: 4161 }
          readinessProbe:
            httpGet: { path: /ping, port: http }
          livenessProbe:
            httpGet: { path: /ping, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 50m, memory: 64Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
