//! EKS and ECR.

mod credentials;
mod sign;

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use chandler_api::AwsAuth;
use chandler_core::{neighbours::exec::CloudUser, object::Problem};
use http::HeaderValue;
use parking_lot::Mutex;

use super::{Located, invalid, is_same_server, refusal::Question, renewed::Renewed, variable};

pub use aws_credential_types::Credentials as AwsCredentials;
pub use sign::eks_token;

/// A token lasts 15 minutes. The member asks STS about each new one, so one serves for a while.
const SIGN_AGAIN: Duration = Duration::from_secs(300);

pub(super) struct Eks {
    name: String,
    region: String,
    /// The cloud finds a cluster by its name in the identity's own account, which may be another cluster.
    expected: Expected,
    pub credentials: Arc<Renewed<AwsCredentials>>,
    signed: Mutex<Option<(AwsCredentials, Instant, Arc<str>)>>,
}

enum Expected {
    Arn(String),
    Server(String),
}

impl Eks {
    pub fn listed(auth: &AwsAuth) -> Result<Self, Problem> {
        let (region, name) = parts(&auth.cluster).ok_or_else(|| invalid("auth.aws.cluster is no ARN: correct it"))?;
        let role = auth.role_arn.as_deref().map(|role| (role, auth.external_id.as_deref()));
        Self::new(name, region, role, Expected::Arn(auth.cluster.clone()))
    }

    pub fn discovered(user: &CloudUser) -> Result<Self, Problem> {
        let given = user.cluster.as_deref().unwrap_or_default();
        let (in_arn, name) = parts(given).map_or((None, given), |(region, name)| (Some(region), name));
        let region = user.region.as_deref().or(in_arn).or_else(|| region_in(&user.server)).map(str::to_owned);
        let region = region.or_else(credentials::own_region).unwrap_or_default();
        let role = user.role.as_deref().map(|role| (role, None));
        Self::new(name, &region, role, Expected::Server(user.server.clone()))
    }

    /// The name and the region go into an address, and the role into messages.
    fn new(name: &str, region: &str, role: Option<(&str, Option<&str>)>, expected: Expected) -> Result<Self, Problem> {
        let is_name = |it: u8| it.is_ascii_alphanumeric() || b"-_".contains(&it);
        if !(1..=100).contains(&name.len()) || !name.bytes().all(is_name) {
            return Err(invalid("it gives no name that an EKS cluster can have: correct the cluster's name"));
        }
        if !is_region(region) {
            return Err(invalid("it gives no AWS region: name one, or give the cluster's ARN as its name"));
        }
        if role.is_some_and(|(role, _)| !role.starts_with("arn:aws") || !role.contains(":role/") || role.len() > 2048) {
            return Err(invalid("its role is not the ARN of an IAM role: correct it"));
        }
        let credentials = credentials::shared(region, role);
        Ok(Self { name: name.to_owned(), region: region.to_owned(), expected, credentials, signed: Mutex::default() })
    }

    pub async fn locate(&self) -> Result<Located, Problem> {
        let Self { name, region, .. } = self;
        let question = Question {
            service: "EKS",
            action: format!("describe the cluster {name} in {region}"),
            remedy: "allow the identity eks:DescribeCluster on it".to_owned(),
        };
        let url = format!("{}/clusters/{name}", endpoint("EKS", "eks", region));
        let mut request = question.request("GET", &url, Vec::new())?;
        sign::sign_request(&mut request, &self.credentials.get().await?, "eks", region)?;
        let answer = question.json(request).await?;
        let text = |path: &str| answer["cluster"].pointer(path).and_then(|it| it.as_str()).map(str::to_owned);
        let (server, ca) = text("/endpoint").zip(text("/certificateAuthority/data")).ok_or_else(|| {
            let message = format!("EKS gives no address for the cluster {name}: it is served once it is active");
            Problem::new(chandler_api::Reason::Unreachable, message)
        })?;
        match &self.expected {
            Expected::Arn(arn) if text("/arn").is_some_and(|found| found != *arn) => Err(invalid(format!(
                "the identity's account has another cluster named {name}: give auth.aws.roleARN, a role in the \
                 account of {arn}"
            ))),
            Expected::Server(given) if !is_same_server(given, &server) => Err(invalid(format!(
                "its server is not the address that EKS gives for the cluster {name} in {region}: correct the server, \
                 the cluster's name or the role"
            ))),
            _ => Ok(Located { server, ca: Some(ca) }),
        }
    }

    pub async fn token(&self) -> Result<Arc<str>, Problem> {
        let credentials = self.credentials.get().await?;
        let mut signed = self.signed.lock();
        let is_fresh = |with: &AwsCredentials, at: &Instant| *with == credentials && at.elapsed() < SIGN_AGAIN;
        if let Some((.., token)) = signed.as_ref().filter(|(with, at, _)| is_fresh(with, at)) {
            return Ok(token.clone());
        }
        let token: Arc<str> = eks_token(&credentials, &self.region, &self.name, SystemTime::now())?.into();
        *signed = Some((credentials, Instant::now(), token.clone()));
        Ok(token)
    }
}

/// The user and the password for a host of ECR.
pub(super) async fn registry_login(host: &str) -> Result<(String, String), Problem> {
    let region = region_in(host).unwrap_or_default();
    let question = Question {
        service: "ECR",
        action: "give a password".to_owned(),
        remedy: "allow the identity ecr:GetAuthorizationToken".to_owned(),
    };
    let mut request = question.request("POST", &format!("{}/", endpoint("ECR", "api.ecr", region)), b"{}".to_vec())?;
    for (name, value) in [
        ("content-type", "application/x-amz-json-1.1"),
        ("x-amz-target", "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken"),
    ] {
        request.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    let credentials = credentials::shared(region, None);
    sign::sign_request(&mut request, &credentials.get().await?, "ecr", region)?;
    let answer = question.json(request).await?;
    let encoded = answer["authorizationData"][0]["authorizationToken"].as_str().unwrap_or_default();
    let login = BASE64_STANDARD.decode(encoded).ok().and_then(|it| String::from_utf8(it).ok()).unwrap_or_default();
    login.split_once(':').map(|(user, password)| (user.into(), password.into())).ok_or_else(|| question.undecodable())
}

/// The region and the name in a cluster's ARN.
fn parts(arn: &str) -> Option<(&str, &str)> {
    match arn.split(':').collect::<Vec<_>>()[..] {
        ["arn", _, "eks", region, _, resource] => Some((region, resource.strip_prefix("cluster/")?)),
        _ => None,
    }
}

fn is_region(text: &str) -> bool {
    let Some((words, number)) = text.rsplit_once('-').filter(|_| text.len() <= 32) else { return false };
    let are_words = words.split('-').all(|word| !word.is_empty() && word.bytes().all(|it| it.is_ascii_lowercase()));
    are_words && words.contains('-') && !number.is_empty() && number.bytes().all(|it| it.is_ascii_digit())
}

fn region_in(address: &str) -> Option<&str> {
    address.split('.').find(|label| is_region(label))
}

/// The variables are those of AWS's own tools.
fn configured_endpoint(service: &str) -> Option<String> {
    let url = variable(&format!("AWS_ENDPOINT_URL_{service}")).or_else(|| variable("AWS_ENDPOINT_URL"))?;
    Some(url.trim_end_matches('/').to_owned())
}

fn endpoint(service: &str, prefix: &str, region: &str) -> String {
    configured_endpoint(service).unwrap_or_else(|| usual_endpoint(prefix, region))
}

fn usual_endpoint(prefix: &str, region: &str) -> String {
    let domain = match region.split('-').next() {
        Some("cn") => "amazonaws.com.cn",
        Some("eusc") => "amazonaws.eu",
        _ => "amazonaws.com",
    };
    format!("https://{prefix}.{region}.{domain}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_is_found_in_a_host_and_cannot_lead_to_another() {
        assert_eq!(region_in("https://0A1B.gr7.us-gov-west-1.eks.amazonaws.com"), Some("us-gov-west-1"));
        assert_eq!(region_in("111122223333.dkr.ecr-fips.eu-west-1.amazonaws.com"), Some("eu-west-1"));
        assert_eq!(usual_endpoint("eks", "cn-north-1"), "https://eks.cn-north-1.amazonaws.com.cn");
        for text in ["", "west-1", "a.test/eu-west-1", "eu-west-1.a.test#", "eu-west-1@a", "eu--1", "eu-west-"] {
            assert!(!is_region(text), "{text}");
        }
    }
}
