#!/usr/bin/env bash
# Downloads other projects' real CRDs into DIR/crds, and their manifests into DIR/manifests, for the tests.
# They are those projects' work, under Apache-2.0. testbed/README.md has the settings that name the two folders.
# usage: fetch-upstream.sh DIR
set -euo pipefail
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

dir=${1:?name the folder}
files=https://raw.githubusercontent.com
mkdir -p "$dir"/crds/{current,eso-v1beta1} "$dir/manifests"

get() { curl --fail --silent --show-error --location --retry 3 --output "$1" "$2"; }

# Takes the CRD of that NAME out of a file that may hold several.
# usage: crd FILE NAME OWNER/REPOSITORY/TAG/PATH
crd() {
  get "$work/all.yaml" "$files/$3"
  awk -v wanted="  name: $2" '
    $0 == "---" { if (found) exit; document = ""; next }
    { document = document $0 "\n"; found += $0 == wanted }
    END { if (found) printf "%s", document; exit !found }
  ' "$work/all.yaml" >"$dir/crds/$1.yaml" || fail "$3 has no CRD named $2"
}

bases=config/crd/bases
eso=external-secrets/external-secrets
for plural in secretstores externalsecrets pushsecrets; do
  crd "current/eso-$plural" "$plural.external-secrets.io" "$eso/v2.9.0/config/crds/bases/external-secrets.io_$plural.yaml"
done
crd current/eso-generatorstates generatorstates.generators.external-secrets.io \
  "$eso/v2.9.0/config/crds/bases/generators.external-secrets.io_generatorstates.yaml"
for plural in secretstores externalsecrets; do
  crd "eso-v1beta1/eso-$plural" "$plural.external-secrets.io" "$eso/v0.9.13/config/crds/bases/external-secrets.io_$plural.yaml"
done
crd current/cert-manager-certificates certificates.cert-manager.io \
  cert-manager/cert-manager/v1.21.1/deploy/crds/cert-manager.io_certificates.yaml
for plural in gateways virtualservices; do
  crd "current/istio-$plural" "$plural.networking.istio.io" istio/api/v1.30.3/kubernetes/customresourcedefinitions.gen.yaml
done
crd current/gateway-api-gateways gateways.gateway.networking.k8s.io \
  kubernetes-sigs/gateway-api/v1.6.1/config/crd/standard/gateway.networking.k8s.io_gateways.yaml
crd current/cluster-api-clusters clusters.cluster.x-k8s.io \
  "kubernetes-sigs/cluster-api/v1.14.0/core/$bases/cluster.x-k8s.io_clusters.yaml"
crd current/flux-helmreleases helmreleases.helm.toolkit.fluxcd.io \
  "fluxcd/helm-controller/v1.6.3/$bases/helm.toolkit.fluxcd.io_helmreleases.yaml"
crd current/flux-kustomizations kustomizations.kustomize.toolkit.fluxcd.io \
  "fluxcd/kustomize-controller/v1.9.4/$bases/kustomize.toolkit.fluxcd.io_kustomizations.yaml"

for version in 1.14.5 1.15.1; do
  get "$dir/manifests/ingress-nginx-${version%.*}.yaml" \
    "$files/kubernetes/ingress-nginx/controller-v$version/deploy/static/provider/cloud/deploy.yaml"
done
get "$work/source.tar.gz" "https://github.com/prometheus-operator/kube-prometheus/archive/refs/tags/v0.18.0.tar.gz"
tar -xzf "$work/source.tar.gz" -C "$work"
tar -czf "$dir/manifests/kube-prometheus-0.18.0.tar.gz" -C "$work/kube-prometheus-0.18.0" LICENSE manifests
