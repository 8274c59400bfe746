use super::*;

#[test]
fn the_key_is_the_wanted_one_else_a_usual_one_else_the_only_one() {
    assert_eq!(pick_key(&["value", "mine"], Some("mine")), Ok("mine"));
    assert_eq!(pick_key(&["admin.conf", "config", "value.yaml"], None), Ok("value.yaml"));
    assert_eq!(pick_key(&["k3s.yaml"], None), Ok("k3s.yaml"));
}

#[test]
fn what_kubeadm_kind_k3s_and_cluster_api_write_gives_a_ca_and_a_client_certificate() {
    let ca = Authority::new("kubernetes");
    let (admin, ca_data) = (ca.issue("admin"), ca.data());
    // k3s appends the CA to the client's certificate.
    let (chain, key) = (base64(admin.certificate.pem() + &ca.0.pem()), base64(admin.key.serialize_pem()));
    let target = from_text(format!(
        "apiVersion: v1\nclusters:\n- cluster:\n    certificate-authority-data: {ca_data}\n    server: {SERVER}\n  \
         name: kubernetes\ncontexts:\n- context:\n    cluster: kubernetes\n    user: kubernetes-admin\n  \
         name: kubernetes-admin@kubernetes\ncurrent-context: kubernetes-admin@kubernetes\nkind: Config\n\
         preferences: {{}}\nusers:\n- name: kubernetes-admin\n  user:\n    client-certificate-data: {chain}\n    \
         client-key-data: {key}\n"
    ));
    let config = target.unwrap().config();
    assert_eq!(config.root_cert, Some(vec![ca.0.der().to_vec()]));
    assert_eq!(config.auth_info.client_certificate_data, Some(chain));
    assert_eq!(config.auth_info.client_key_data.unwrap().expose_secret(), key);
}

#[test]
fn a_rancher_kubeconfig_keeps_its_path_and_uses_the_systems_roots() {
    let server = json!({"server": "https://rancher.example.com/k8s/clusters/c-m-Ab12/"});
    let target = from_parts(server, json!({"token": "kubeconfig-u-abc:secret"})).unwrap();
    assert_eq!(target.url(), "https://rancher.example.com/k8s/clusters/c-m-Ab12");
    assert_eq!((target.ca_fingerprint(), token(&target).as_str()), (None, "kubeconfig-u-abc:secret"));
}

#[test]
fn layout_encoding_and_unknown_fields_do_not_change_the_target() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let windows = format!("\u{feff}# é\r\n{}", PLAIN.replace('\n', "\r\n"));
    let json = format!("{:#}", kubeconfig(json!({"server": SERVER}), json!({"token": "MARK"})));
    let variants: [Vec<u8>; _] = [
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        utf16(&json, u16::to_le_bytes),
        windows.into(),
        format!("\u{feff}{}", json.replace("  ", "\t")).into(),
        format!("---\n{PLAIN}---\nnot: [read\n").into(),
        format!("{PLAIN}    exec: null\n    as: ''\n    as-groups: []\n    client-key-data:\n- \npreferences:\n")
            .into(),
        format!("{PLAIN}    later: !tag [1]\n    extensions: [{{name: a, extension: 2}}]\n").into(),
        PLAIN.replace("apiVersion: v1\nkind: Config\n", "").into(),
        PLAIN.replace("token: MARK", "token: old\n    token: |\n      MARK").into(),
        format!("shared: &login {{token: MARK}}\n{}", PLAIN.replace("token: MARK", "<<: *login")).into(),
        PLAIN.replace("core", "'7'").replace("main", "arn:aws:eks:eu-west-1:1:cluster/é").into(),
    ];
    let plain = from_text(PLAIN).unwrap();
    for (index, variant) in variants.iter().enumerate() {
        assert_eq!(from_text(variant).as_ref(), Ok(&plain), "variant {index}");
    }
}

#[test]
fn a_ca_may_be_wrapped_reordered_or_among_other_text() {
    let (one, other) = (Authority::new("one").0.pem(), Authority::new("other").0.pem());
    let fingerprint = |data: Value| with_cluster("certificate-authority-data", data).unwrap().ca_fingerprint().unwrap();
    let data = base64(format!("{one}{other}"));
    let wrapped: Vec<_> = data.as_bytes().chunks(76).map(String::from_utf8_lossy).collect();
    let damaged = "-----BEGIN CERTIFICATE-----\n!!\n-----END CERTIFICATE-----\n";
    let same = [
        json!(wrapped.join("\r\n")),
        json!(data.trim_end_matches('=')),
        json!(base64(format!("\u{feff}{other}subject=CN = one\n{damaged}{}", one.trim_end()).replace('\n', "\r\n"))),
        json!(format!("{one}{other}").into_bytes()),
    ];
    assert_eq!(same.map(fingerprint), [fingerprint(json!(data)); 4]);
    assert_ne!(fingerprint(json!(base64(one))), fingerprint(json!(data)));
}

#[test]
fn a_key_is_known_by_its_content_and_may_follow_other_blocks() {
    let admin = Authority::new("ca").issue("admin");
    let parameters = "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n";
    let mut user = admin.user();
    user["client-key-data"] =
        base64(parameters.to_owned() + &admin.key.serialize_pem().replace("PRIV", "EC PRIV")).into();
    assert_eq!(with_user(user).unwrap(), with_user(admin.user()).unwrap());
}

#[test]
fn server_urls_are_normalised() {
    for (written, url) in [
        ("api.example.com:6443", SERVER),
        ("HTTPS://API.example.com:6443/?timeout=5s#x", SERVER),
        ("https://name:secret@api.example.com:6443", SERVER),
        ("https://[fd00::1]:6443/", "https://[fd00::1]:6443"),
        ("10.0.0.1", "https://10.0.0.1"),
    ] {
        assert_eq!(with_cluster("server", written).unwrap().url(), url);
    }
}

#[test]
fn basic_authentication_comes_from_the_user_or_from_the_url() {
    let from_user = with_user(json!({"username": "admin", "password": "p@ss"})).unwrap();
    let from_url = from_parts(json!({"server": "https://admin:p%40ss@api.example.com:6443"}), json!({}));
    assert_eq!(from_user.config().auth_info.password.unwrap().expose_secret(), "p@ss");
    assert_eq!(from_url, Ok(from_user));
}

#[test]
fn the_server_name_and_the_proxy_are_passed_on() {
    let named = with_cluster("tls-server-name", "kubernetes.default").unwrap();
    assert_eq!(named.config().tls_server_name.as_deref(), Some("kubernetes.default"));
    let proxied = with_cluster("proxy-url", "socks5://proxy.example.com:1080").unwrap();
    assert_eq!(proxied.config().proxy_url.unwrap(), "socks5://proxy.example.com:1080");
}

#[test]
fn the_context_is_the_wanted_one_else_the_current_one_else_the_only_one() {
    let two = PLAIN.replace("contexts:\n", "contexts:\n- {name: spare, context: {cluster: core, user: guest}}\n")
        + "- {name: guest, user: {token: other}}\n";
    assert_eq!(token(&from_text(&two).unwrap()), "MARK");
    assert_eq!(token(&read(two.as_bytes(), Some("spare"), Policy::default()).unwrap()), "other");
    assert_eq!(token(&from_text(PLAIN.replace("current-context: main", "current-context: ''")).unwrap()), "MARK");
}

#[test]
fn clusters_and_users_that_are_not_chosen_are_not_judged() {
    let text = PLAIN.replace("clusters:\n", "clusters:\n- {name: lab, cluster: {server: 'http://x', proxy-url: 3}}\n")
        + "- {name: sso, user: {exec: {command: login}, tokenFile: token}}\n";
    assert_eq!(from_text(text).unwrap(), from_text(PLAIN).unwrap());
}

#[test]
fn another_token_or_endpoint_is_another_target() {
    let plain = from_text(PLAIN).unwrap();
    assert_ne!(from_text(PLAIN.replace("MARK", "rotated")).unwrap(), plain);
    assert_ne!(from_text(PLAIN.replace("6443", "443")).unwrap(), plain);
}

#[test]
fn debug_output_holds_no_credential() {
    let cluster = json!({"server": "https://a:MARK@api.example.com", "proxy-url": "http://a:MARK@proxy.example.com"});
    let target = from_parts(cluster, json!({"token": "MARK"})).unwrap();
    assert_eq!(format!("{target:?}"), r#"RestConfig { url: "https://api.example.com", .. }"#);
}
