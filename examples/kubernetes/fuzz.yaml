# A campaign in four shards, as an indexed Job (Kubernetes 1.33 or later). NOT RUN on a cluster.
#
#   kubectl create -f fuzz.yaml
#   kubectl wait --for=condition=complete --timeout=2h job/opsieve-fuzz
#   kubectl create -f merge.yaml    # also if a shard has failed
#
# It needs an image that has opsieve on its PATH (docs/install.md), and a ReadWriteMany claim named opsieve.
apiVersion: batch/v1
kind: Job
metadata:
  name: opsieve-fuzz
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 2 # a new pod goes on with its shard's folder
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      - action: FailIndex # bad usage, or a target that will not start: another try would end the same
        onExitCodes:
          operator: In
          values: [2, 3]
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: fuzz
          image: opsieve # yours
          workingDir: /campaign
          env:
            - name: OPSIEVE_SHARDS # as `completions`: a pod is told only its own index
              value: "4"
          command:
            - sh
            - -c
            - |
              # A CPU limit does not show in the number of cores, hence --jobs.
              opsieve fuzz --target onnxruntime --time 1h --jobs 2 --memory-limit 2GB \
                --out "shard-$JOB_COMPLETION_INDEX" &
              trap 'kill $!; wait; exit 143' TERM  # evicted: let it save
              wait $!
              status=$?
              [ $status = 1 ] || exit $status  # 1 means findings, which is no failure to retry
          resources:
            limits:
              cpu: "2"
              memory: 6Gi
          volumeMounts:
            - name: campaign
              mountPath: /campaign
      volumes:
        - name: campaign
          persistentVolumeClaim:
            claimName: opsieve
