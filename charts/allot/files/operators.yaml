# The operators that the value "operators" knows, each with the kinds from which it copies annotations to pods.
jobset: {group: jobset.x-k8s.io, resources: [jobsets]}
kuberay: {group: ray.io, resources: [rayclusters, rayjobs, rayservices, raycronjobs]}
leaderWorkerSet: {group: leaderworkerset.x-k8s.io, resources: [leaderworkersets]}
mpi: {group: kubeflow.org, resources: [mpijobs]}
spark: {group: sparkoperator.k8s.io, resources: [sparkapplications, scheduledsparkapplications, sparkconnects]}
training: {group: kubeflow.org, resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]}
