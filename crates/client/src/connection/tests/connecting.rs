use rustls::{RootCertStore, ServerConfig, pki_types::PrivateKeyDer, server::WebPkiClientVerifier};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;
use crate::fixtures::base64;

#[tokio::test]
async fn requests_share_one_http2_connection_and_carry_the_token_the_agent_and_the_servers_path() {
    let (server, mut config) = cluster(ok).await;
    config.cluster_url = format!("https://{}/k8s/clusters/c-1", server.address).parse().unwrap();
    let connection = connect(&config);
    assert!(!connection.multiplexed());
    assert_eq!(get(&connection).await.unwrap(), "ok");
    futures::future::try_join_all((0..20).map(|_| get(&connection))).await.unwrap();

    assert!(connection.multiplexed());
    assert_eq!(server.connections.load(SeqCst), 1);
    let request = &server.requests.lock()[0];
    assert_eq!(request.uri.path(), "/k8s/clusters/c-1/version");
    assert_eq!(request.headers["authorization"], format!("Bearer {TOKEN}"));
    let product = request.headers["user-agent"].to_str().unwrap().split(' ').next();
    assert_eq!(product, Some(concat!("chandler/", env!("CARGO_PKG_VERSION"))));
}

#[tokio::test]
async fn a_server_without_http2_is_served_over_http1() {
    let ca = Authority::new("ca");
    let mut settings = serving(&ca.issue("127.0.0.1"));
    settings.alpn_protocols.clear();
    let server = Server::start(settings, ok).await;
    let connection = connect(&token_config(server.address, &ca, json!({})));
    assert_eq!((get(&connection).await.unwrap().as_str(), connection.multiplexed()), ("ok", false));
}

#[tokio::test]
async fn a_token_file_is_read_as_it_is_in_a_pod() {
    let (server, mut config) = cluster(ok).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "from-the-file").unwrap();
    config.auth_info.token = None;
    config.auth_info.token_file = Some(file.path().display().to_string());
    get(&connect(&config)).await.unwrap();
    assert_eq!(server.requests.lock()[0].headers["authorization"], "Bearer from-the-file");
}

#[tokio::test]
async fn settings_that_cannot_work_are_errors() {
    let (_server, config) = cluster(ok).await;
    let built = |change: fn(&mut kube::Config)| {
        let mut config = config.clone();
        change(&mut config);
        build(&config, Fence::open()).unwrap_err()
    };
    assert_eq!(built(|c| c.auth_info.token = Some("a\nb".into())), ClientError::Credential);
    assert_eq!(built(|c| c.auth_info.client_certificate_data = Some("AAAA".into())), ClientError::Identity);
    assert_eq!(built(|c| c.root_cert = Some(vec![vec![1]])), ClientError::Certificates);
    assert_eq!(built(|c| c.tls_server_name = Some("a b".into())), ClientError::ServerName);
    assert_eq!(built(|c| c.cluster_url = http::Uri::from_static("/path")), ClientError::Server);
}

#[tokio::test]
async fn a_client_certificate_is_presented() {
    let ca = Authority::new("ca");
    let (own, mut roots) = (ca.issue("127.0.0.1"), RootCertStore::empty());
    roots.add(ca.0.der().clone()).unwrap();
    let settings = ServerConfig::builder_with_provider(server::provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(
            WebPkiClientVerifier::builder_with_provider(roots.into(), server::provider()).build().unwrap(),
        )
        .with_single_cert(
            vec![own.certificate.der().clone()],
            PrivateKeyDer::try_from(own.key.serialize_der()).unwrap(),
        );
    let server = Server::start(settings.unwrap(), ok).await;
    let with_certificate = config_for(server.address, &ca, json!({}), ca.issue("admin").user());
    assert_eq!(get(&connect(&with_certificate)).await.unwrap(), "ok");
    assert!(get(&connect(&token_config(server.address, &ca, json!({})))).await.is_err());
}

#[tokio::test]
async fn a_client_certificate_that_rustls_cannot_parse_is_left_for_the_server_to_judge() {
    let ca = Authority::new("ca");
    let admin = ca.issue("admin");
    let mut der = admin.certificate.der().to_vec();
    let version = der.windows(5).position(|field| field == [0xa0, 3, 2, 1, 2]).unwrap();
    der[version + 4] = 0;
    let mut user = admin.user();
    let pem = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", base64(&der));
    user["client-certificate-data"] = base64(pem).into();
    let settings = tls::settings(&config_for(([127, 0, 0, 1], 1).into(), &ca, json!({}), user)).unwrap();
    assert_eq!(*settings.client_auth_cert_resolver.resolve(&[], &[]).unwrap().cert[0], *der);
}

#[tokio::test]
async fn a_certificate_for_another_name_lists_its_names_and_tls_server_name_mends_it() {
    let ca = Authority::new("ca");
    let server = Server::start(serving(&ca.issue("kubernetes.default")), ok).await;
    let failure = get(&connect(&token_config(server.address, &ca, json!({})))).await;
    assert_fails(
        failure,
        Cause::Tls,
        "set tls-server-name to one of its subject alternative names: [kubernetes.default]",
    );
    let named = token_config(server.address, &ca, json!({"tls-server-name": "kubernetes.default"}));
    assert_eq!(get(&connect(&named)).await.unwrap(), "ok");
}

#[tokio::test]
async fn a_certificate_that_cannot_be_trusted_names_the_cause_and_gets_no_request() {
    let ca = Authority::new("ca");
    let expired = ca.issue_with("127.0.0.1", |params| params.not_after = rcgen::date_time_ymd(2001, 1, 1));
    let mut rival = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    rival.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let early = ca.issue_with("127.0.0.1", |params| params.not_before = rcgen::date_time_ymd(4000, 1, 1));
    for (settings, words) in [
        (serving(&Authority::new("other").issue("127.0.0.1")), "unknown authority; put the cluster's CA in"),
        (serving(&Authority::new("ca").issue("127.0.0.1")), "unknown authority"),
        (serving(&expired), "has expired; renew it"),
        (serving(&early), "check the clocks"),
        (server::tls(rival.self_signed(ca.0.key()).unwrap().der(), ca.0.key()), "presents a CA certificate as its own"),
    ] {
        let server = Server::start(settings, ok).await;
        assert_fails(get(&connect(&token_config(server.address, &ca, json!({})))).await, Cause::Tls, words);
        assert!(server.requests.lock().is_empty());
        let unverified = json!({"certificate-authority-data": null, "insecure-skip-tls-verify": true});
        assert_eq!(get(&connect(&token_config(server.address, &ca, unverified))).await.unwrap(), "ok");
    }
}

#[tokio::test]
async fn a_plain_http_server_is_reached_as_such_and_named_when_tls_was_expected() {
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            stream.read_buf(&mut Vec::with_capacity(4096)).await.unwrap();
            stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\n\r\nok").await.unwrap();
            stream.read_to_end(&mut Vec::new()).await.ok();
        }
    });
    let ca = Authority::new("ca");
    assert_fails(get(&connect(&token_config(address, &ca, json!({})))).await, Cause::Tls, "does not speak TLS");
    let plain = token_config(address, &ca, json!({"server": format!("http://{address}")}));
    assert_eq!(get(&connect(&plain)).await.unwrap(), "ok");
}

#[tokio::test]
async fn http_and_socks_proxies_are_asked_for_the_server_by_name() {
    let ca = Authority::new("ca");
    let server = Server::start(serving(&ca.issue("localhost")), ok).await;
    let login = format!("Basic {}", base64("me:p@ss"));
    for (prefix, expected) in
        [("http://me:p%40ss@", vec!["CONNECT localhost:443", &login]), ("socks5://", vec!["localhost"])]
    {
        let proxy = Proxy::start(server.address).await;
        let cluster = json!({"server": "https://localhost", "proxy-url": format!("{prefix}{}", proxy.address)});
        let connection = connect(&token_config(server.address, &ca, cluster));
        assert_eq!((get(&connection).await.unwrap().as_str(), connection.multiplexed()), ("ok", true));
        let greeting = String::from_utf8_lossy(&proxy.greetings.lock()).into_owned();
        assert!(expected.iter().all(|words| greeting.contains(words)), "{greeting}");
    }
}

#[tokio::test]
async fn a_refused_connection_reads_the_same_each_time_and_says_when_it_was_the_proxy() {
    // Bound but not listening, so that the port stays ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (address, ca) = (socket.local_addr().unwrap(), Authority::new("ca"));
    let refused = |detail: &str| Err(Failure { cause: Cause::Unreachable, detail: detail.into() });
    assert_eq!(get(&connect(&token_config(address, &ca, json!({})))).await, refused("Connection refused"));
    let proxied = token_config(address, &ca, json!({"proxy-url": format!("http://me:MARK@{address}")}));
    assert_eq!(get(&connect(&proxied)).await, refused("at the proxy: Connection refused"));
}
