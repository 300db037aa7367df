# One job on one volume. Push the image to your registry and name it below, then:
#
#   kubectl create configmap wmstream-job --from-file job.json=docker/demo/job.json
#   kubectl create secret generic wmstream --from-literal ORDERS_TOKEN=...
#   kubectl apply -f docker/kubernetes/statefulset.yaml
apiVersion: v1
kind: Service
metadata:
  name: wmstream
spec:
  clusterIP: None
  selector:
    app: wmstream
  ports:
    - {name: ingest, port: 8080}
    - {name: status, port: 9464}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: wmstream
spec:
  serviceName: wmstream
  replicas: 1
  selector:
    matchLabels:
      app: wmstream
  template:
    metadata:
      labels:
        app: wmstream
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
      containers:
        - name: wmstream
          image: wmstream
          envFrom:
            - secretRef: {name: wmstream}
          ports:
            - {name: ingest, containerPort: 8080}
            - {name: status, containerPort: 9464}
          # Unless the job sets them, state.memory and threads follow these limits.
          resources:
            limits: {cpu: "2", memory: 512Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          # The port opens once the checkpoint has been verified, which takes longer as state grows.
          startupProbe:
            httpGet: {path: /healthz, port: status}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: status}
          readinessProbe:
            httpGet: {path: /readyz, port: status}
            periodSeconds: 2
          volumeMounts:
            - {name: job, mountPath: /etc/wmstream, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: job
          configMap: {name: wmstream-job}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
