# kubectl apply -k contrib/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - nsqlookupd.yaml
  - nsqd.yaml
  - nsqadmin.yaml
images:
  - name: nsq # add newName: with the place to which you pushed the image
    newTag: 0.1.0
