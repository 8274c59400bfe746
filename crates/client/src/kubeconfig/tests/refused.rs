use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

#[track_caller]
fn assert_refused(result: Result<RestConfig, KubeconfigError>, words: &[&str]) {
    let error = result.unwrap_err();
    let said = format!("{error} {error:?}");
    assert!(words.iter().all(|word| said.contains(word)) && !said.contains("MARK"), "expected {words:?} in {said}");
}

#[test]
fn a_secret_with_no_fitting_key_lists_the_keys_that_it_has() {
    let error = pick_key(&["value"], Some("admin")).unwrap_err().to_string();
    assert_eq!(error, "the Secret has no key `admin` (it has value); correct kubeconfigSecretRef.key");
    assert!(pick_key(&["b", "a"], None).unwrap_err().to_string().contains("(it has a, b)"));
    assert!(pick_key(&[], None).unwrap_err().to_string().contains("no keys"));
}

#[test]
fn commands_and_plugins_are_refused_even_beside_a_token() {
    for (field, value) in
        [("exec", json!({"command": "MARK"})), ("exec", json!({})), ("auth-provider", json!({"a": 1}))]
    {
        assert_refused(with_user(json!({"token": "MARK", field: value})), &[field, "ServiceAccount token"]);
    }
}

#[test]
fn file_paths_are_refused_and_the_inline_field_is_named() {
    for (field, inline) in [
        ("tokenFile", "user.token"),
        ("client-certificate", "client-certificate-data"),
        ("client-key", "client-key-data"),
    ] {
        assert_refused(with_user(json!({"token": "MARK", field: "MARK"})), &[&format!("user.{field} "), inline]);
    }
    assert_refused(with_cluster("certificate-authority", "MARK"), &["names a file", "certificate-authority-data"]);
}

#[test]
fn impersonation_is_refused() {
    let asks = json!({"as": "MARK", "as-uid": "1", "as-groups": ["MARK"], "as-user-extra": {"a": ["MARK"]}});
    for (field, value) in asks.as_object().unwrap() {
        assert_refused(
            with_user(json!({"token": "MARK", field: value})),
            &[&format!("user.{field} "), "impersonation"],
        );
    }
}

#[test]
fn insecure_connections_need_the_flag() {
    let allowed =
        |cluster, user| read(kubeconfig(cluster, user).to_string().as_bytes(), None, Policy { allow_insecure: true });
    let token = || json!({"token": "MARK"});
    let unverified = json!({"server": SERVER, "insecure-skip-tls-verify": true});
    let plain = json!({"server": "http://api.example.com"});
    assert_refused(
        from_parts(unverified.clone(), token()),
        &["insecure-skip-tls-verify", "--allow-insecure-kubeconfigs"],
    );
    assert_refused(from_parts(plain.clone(), token()), &["cluster.server", "--allow-insecure-kubeconfigs"]);
    assert!(allowed(unverified.clone(), token()).unwrap().config().accept_invalid_certs);
    assert_eq!(allowed(plain.clone(), token()).unwrap().url(), "http://api.example.com");

    let ca = Authority::new("ca");
    assert_refused(allowed(plain, ca.issue("admin").user()), &["anonymously"]);
    let mut both = unverified;
    both["certificate-authority-data"] = ca.data().into();
    assert_refused(allowed(both, token()), &["cannot be used together"]);
}

#[test]
fn a_user_with_no_credentials_is_never_anonymous() {
    for user in [json!(null), json!({"token": " "}), json!({"Token": "MARK"}), json!({"password": "MARK"})] {
        assert_refused(with_user(user), &["anonymously"]);
    }
    assert_refused(from_text(PLAIN.replace(", user: admin", "")), &["context.user", "users"]);
}

#[test]
fn a_context_that_is_missing_or_in_doubt_is_never_guessed() {
    assert_refused(read(PLAIN.as_bytes(), Some("prod"), Policy::default()), &["no context `prod`"]);
    assert_refused(from_text(PLAIN.replace("current-context: main", "current-context: MARK")), &["current-context"]);
    assert_refused(from_text(PLAIN.replace("cluster: core", "cluster: MARK")), &["context.cluster", "clusters"]);
    assert_refused(from_text("contexts: [{name: a}, {name: b}]"), &["2 contexts", "kubeconfigSecretRef.context"]);
    assert_refused(from_text("kind: Config"), &["no contexts"]);
    assert_refused(from_text(format!("{PLAIN}- {{name: admin, user: {{token: b}}}}\n")), &["two entries of users"]);
}

#[test]
fn a_bad_address_names_its_field() {
    let long = format!("https://a/{}", "MARK".repeat(1000));
    for server in ["", "ftp://MARK", "https://", "https://:6443", "https://a:99999", "https://a:MARK", "a b", &long] {
        assert_refused(with_cluster("server", server), &["cluster.server must be a URL"]);
    }
    assert_refused(with_cluster("proxy-url", "ftp://a:MARK@proxy"), &["cluster.proxy-url"]);
    assert_refused(with_cluster("tls-server-name", "MARK MARK"), &["cluster.tls-server-name"]);
    assert_refused(
        with_cluster("insecure-skip-tls-verify", "MARK"),
        &["insecure-skip-tls-verify must be true or false"],
    );
}

#[test]
fn a_bad_login_names_its_field() {
    assert_refused(with_user(json!({"token": "MARK\nMARK"})), &["user.token", "one line"]);
    assert_refused(with_user(json!({"token": 123})), &["user.token must be a string"]);
    assert_refused(with_user(json!({"token": "MARK", "username": "MARK"})), &["user.token and user.username"]);
    assert_refused(with_user(json!({"token": "REDACTED"})), &["user.token", "--flatten"]);
}

#[test]
fn a_bad_certificate_or_key_names_its_field() {
    let ca = Authority::new("ca");
    let with_key = |key: Value| {
        let mut user = ca.issue("admin").user();
        user["client-key-data"] = key;
        with_user(user)
    };
    let ca_data = |data: &str| with_cluster("certificate-authority-data", data);
    assert_refused(ca_data("MARK!"), &["cluster.certificate-authority-data is not base64"]);
    assert_refused(ca_data("DATA+OMITTED"), &["--flatten"]);
    assert_refused(ca_data(&base64("MARK")), &["no PEM certificate"]);
    assert_refused(with_key(json!(null)), &["has no client-key-data"]);
    assert_refused(with_key(ca.issue("other").user()["client-key-data"].clone()), &["is not the key of"]);
    let p521 = include_str!("../../../../../tests/keys/p521-sec1.pem");
    assert_refused(with_key(base64(p521).into()), &["is not the key of"]);
    let locked = ca.0.key().serialize_pem().replace("PRIVATE", "ENCRYPTED PRIVATE");
    assert_refused(with_key(base64(locked).into()), &["no passphrase"]);
    // A PKCS #8 key whose algorithm is the unassigned identifier 1.2.3.
    let strange = "-----BEGIN PRIVATE KEY-----\nMAwCAQAwBAYCKgMEAQA=\n-----END PRIVATE KEY-----\n";
    assert_refused(with_key(base64(strange).into()), &["cannot sign with", "P-256"]);
}

#[test]
fn what_is_not_a_kubeconfig_is_refused_without_being_quoted() {
    assert_refused(from_text(PLAIN.replace("token: MARK", "token: [MARK\n  MARK: \"")), &["line "]);
    assert_refused(from_text(b"token: MARK\xff"), &["UTF-8"]);
    for text in [String::new(), base64(PLAIN), "kind: Secret\ndata: MARK".into()] {
        assert_refused(from_text(text), &["not a kubeconfig"]);
    }
    assert_refused(from_text(format!("{PLAIN}#{}", " ".repeat(document::MAX_BYTES))), &["larger than"]);
    assert_refused(from_text(format!("{PLAIN}x: {}{}", "[".repeat(100), "]".repeat(100))), &["nests deeper"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_bytes_are_refused(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
        prop_assert!(from_text(bytes).is_err());
    }

    #[test]
    fn a_damaged_kubeconfig_has_credentials_or_is_refused_without_showing_them(
        edits in prop::collection::vec((0..PLAIN.len(), 0..4_usize, r#"[-:\[\]{}&*!|>'#"%@?,<\\ \n\r\t\x00é0a]{0,3}"#), 1..4),
    ) {
        let mut bytes = PLAIN.as_bytes().to_vec();
        for (at, removed, inserted) in edits {
            bytes.splice(at.min(bytes.len())..(at + removed).min(bytes.len()), inserted.into_bytes());
        }
        match from_text(bytes) {
            Ok(target) => {
                let login = target.config().auth_info;
                prop_assert!(login.token.is_some() || login.username.is_some());
                prop_assert!(target.url().starts_with("https://"));
            }
            Err(error) => prop_assert!(!format!("{0} {0:?}", error).contains("MARK"), "{:?}", error),
        }
    }
}
