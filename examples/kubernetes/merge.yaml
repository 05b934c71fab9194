# Merges the shards of fuzz.yaml into all/ on the same volume. NOT RUN on a cluster.
# `kubectl logs job/opsieve-merge` gives the totals, and names any shard that is missing.
apiVersion: batch/v1
kind: Job
metadata:
  name: opsieve-merge
spec:
  backoffLimit: 2 # a merge may be repeated
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: merge
          image: opsieve # yours
          workingDir: /campaign
          command:
            - sh
            - -c
            - |
              opsieve merge shard-*/ --out all
              status=$?
              [ $status = 1 ] || exit $status  # 1 means findings, which is no failure to retry
          volumeMounts:
            - name: campaign
              mountPath: /campaign
      volumes:
        - name: campaign
          persistentVolumeClaim:
            claimName: opsieve
