# A weekly recomputation on a standing cluster whose workers scale to zero. Replace every value in capitals, and first:
#   kubectl create secret generic hnsc-dist-token --from-literal=auth_token="$(openssl rand -hex 32)"
# The service account hnsc-dist must exist, and may read and write the bucket.
# KubeRay's own RayCronJob has no policy for overlap, so this is an ordinary CronJob.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: hnsc-dist
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token, secretName: hnsc-dist-token}
  enableInTreeAutoscaling: true
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        serviceAccountName: hnsc-dist
        containers:
          - name: ray
            image: YOUR_IMAGE
            resources:
              requests: {cpu: "4", memory: 16Gi}
              limits: {cpu: "4", memory: 16Gi}
  workerGroupSpecs:
    - groupName: workers
      replicas: 0
      minReplicas: 0
      maxReplicas: 16
      rayStartParams: {}
      template:
        spec:
          serviceAccountName: hnsc-dist
          containers:
            - name: ray
              image: YOUR_IMAGE
              resources:
                requests: {cpu: "8", memory: 32Gi}
                limits: {cpu: "8", memory: 32Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: hnsc-dist-weekly
spec:
  schedule: "0 2 * * 0"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      backoffLimit: 1
      template:
        spec:
          serviceAccountName: hnsc-dist
          restartPolicy: Never
          containers:
            - name: submit
              image: YOUR_IMAGE
              # It waits for the job, and fails if the job does.
              command: [ray, job, submit, --runtime-env, jobs/runtime_env.yaml, --working-dir, jobs, --]
              args: [python, pan_cancer.py, "s3://BUCKET/cube.zarr", --out, "s3://BUCKET/results"]
              env:
                - {name: RAY_API_SERVER_ADDRESS, value: "http://hnsc-dist-head-svc:8265"}
                - {name: RAY_AUTH_MODE, value: token}
                - name: RAY_AUTH_TOKEN
                  valueFrom: {secretKeyRef: {name: hnsc-dist-token, key: auth_token}}
