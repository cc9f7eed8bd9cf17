# Two masters and three tablet servers on an existing ZooKeeper and Ceph. docs/operations.md has the
# commands that make the two secrets. Edit the settings and the image first.
apiVersion: v1
kind: ConfigMap
metadata:
  name: stele
data:
  STELE_ZOOKEEPER: zookeeper:2181/stele
  STELE_STORE: rados://stele@stele/main
  STELE_SECURITY: /etc/stele/security
---
# A client asks any tablet server, and libstele then talks to each one at its pod's address.
apiVersion: v1
kind: Service
metadata:
  name: stele
spec:
  selector: {app: stele-tabletserver}
  ports: [{name: grpc, port: 8086}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stele-tabletserver
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: stele-tabletserver}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stele-master
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: stele-master}
  template:
    metadata:
      labels: {app: stele-master}
    spec:
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 8086}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: stele-master}
      containers:
        - name: master
          image: stele:0.1.0
          command: [stele-master, "--listen=$(POD_IP):8086", "--http=$(POD_IP):9086"]
          envFrom: [{configMapRef: {name: stele}}]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: grpc, containerPort: 8086}
            - {name: http, containerPort: 9086}
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            initialDelaySeconds: 30
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: HTTPS}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: security, mountPath: /etc/stele/security, readOnly: true}
            - {name: ceph, mountPath: /etc/ceph, readOnly: true}
      volumes:
        - name: security
          secret: {secretName: stele-security, defaultMode: 288} # 0440
        - name: ceph
          secret: {secretName: stele-ceph, defaultMode: 288} # 0440
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stele-tabletserver
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: stele-tabletserver}
  template:
    metadata:
      labels: {app: stele-tabletserver}
    spec:
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 8086}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: stele-tabletserver}
      containers:
        - name: tabletserver
          image: stele:0.1.0
          command: [stele-tabletserver, "--listen=$(POD_IP):8086", "--http=$(POD_IP):9086", --memory=4GiB]
          envFrom: [{configMapRef: {name: stele}}]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: grpc, containerPort: 8086}
            - {name: http, containerPort: 9086}
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            initialDelaySeconds: 30
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: HTTPS}
          resources:
            requests: {cpu: "2", memory: 6Gi}
            limits: {memory: 6Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: security, mountPath: /etc/stele/security, readOnly: true}
            - {name: ceph, mountPath: /etc/ceph, readOnly: true}
      volumes:
        - name: security
          secret: {secretName: stele-security, defaultMode: 288} # 0440
        - name: ceph
          secret: {secretName: stele-ceph, defaultMode: 288} # 0440
