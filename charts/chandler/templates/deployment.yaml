{{- if and (not .Values.leaderElection) (gt (int .Values.replicas) 1) }}
{{- fail "leaderElection=false needs replicas=1: two operators would both write" }}
{{- end }}
{{- $cloud := .Values.cloudIdentity | default dict -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "chandler.name" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "chandler.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if not .Values.leaderElection }}
  # With no Lease to wait for, the new Pod must not start until the old one has gone.
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels:
      {{- include "chandler.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "chandler.selectorLabels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
        {{- if and (dig "azure" "clientID" "" $cloud) (not (hasKey (.Values.podLabels | default dict) "azure.workload.identity/use")) }}
        azure.workload.identity/use: "true"
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "chandler.name" . }}
      containers:
        - name: chandler
          image: {{ include "chandler.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --namespace=$(POD_NAMESPACE)
            - --listen=:{{ .Values.port }}
            - --log-format={{ .Values.log.format }}
            - --log-level={{ .Values.log.level }}
            - --leader-elect={{ .Values.leaderElection }}
            {{- with .Values.platformSelector }}
            - {{ printf "--platform-selector=%s" . | quote }}
            {{- end }}
            {{- if .Values.allowInsecureKubeconfigs }}
            - --allow-insecure-kubeconfigs
            {{- end }}
            {{- if (.Values.tunnel).enabled }}
            - --tunnel-listen=:{{ .Values.tunnel.port }}
            - --tunnel-timeout={{ .Values.tunnel.timeout }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            {{- with include "chandler.extraEnv" . }}
            {{- nindent 12 . }}
            {{- end }}
          ports:
            - name: http
              containerPort: {{ .Values.port }}
            {{- if (.Values.tunnel).enabled }}
            - name: tunnel
              containerPort: {{ .Values.tunnel.port }}
            {{- end }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        # Helm reads each chart from a file, and writes its objects to files. Secrets are among them.
        - name: tmp
          emptyDir:
            medium: Memory
            sizeLimit: 64Mi
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "chandler.selectorLabels" . | nindent 20 }}
        {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
