# nsqadmin has no login, so nothing here exposes it: kubectl port-forward service/nsqadmin 4171
apiVersion: v1
kind: Service
metadata:
  name: nsqadmin
spec:
  selector: { app: nsqadmin }
  ports:
    - { name: http, port: 4171 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nsqadmin
spec:
  selector: { matchLabels: { app: nsqadmin } }
  template:
    metadata:
      labels: { app: nsqadmin }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: nsqadmin
          image: nsq
          command:
            - nsqadmin
            - --lookupd-http-address=dns+nsqlookupd:4161
            - --log-format=json
          ports:
            - { name: http, containerPort: 4171 }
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
