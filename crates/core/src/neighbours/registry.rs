//! The clouds' registries.

use chandler_api::Cloud;
use regex::Regex;

/// Only such a host is given a password that comes from the operator's identity.
pub fn is_registry_of(cloud: Cloud, host: &str) -> bool {
    Regex::new(&format!("^{}$", cloud.registry_hosts())).is_ok_and(|hosts| hosts.is_match(host))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_that_only_looks_like_a_clouds_registry_is_none() {
        for (cloud, host) in [
            (Cloud::Aws, "111122223333.dkr.ecr.eu-west-1.amazonaws.com"),
            (Cloud::Aws, "111122223333.dkr.ecr.cn-north-1.amazonaws.com.cn"),
            (Cloud::Gcp, "europe-west1-docker.pkg.dev"),
            (Cloud::Gcp, "eu.gcr.io"),
            (Cloud::Azure, "acme.azurecr.io"),
        ] {
            assert_eq!(Cloud::ALL.map(|it| is_registry_of(it, host)), Cloud::ALL.map(|it| it == cloud), "{host}");
            for other in
                [format!("{host}.a.test"), format!("a.test#{host}"), format!("{host}:8443"), format!("{host}\n")]
            {
                assert!(!is_registry_of(cloud, &other), "{other}");
            }
        }
        assert!(!is_registry_of(Cloud::Gcp, "evilgcr.io"));
    }
}
